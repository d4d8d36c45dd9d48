-- Set aside a request's worst case. Returns {'granted', output cap}, {'wait', ms},
-- {'short', tokens available}, {'usd_short', nanodollars available}, {'late', 0} or {'stop', 0}.
-- KEYS: leg. ARGV: token, request id, input bound, output cap, its floor, model, its request limit, and if it
-- has a price, the nanodollars for its whole input and for a token of output.
local leg, token, id, model = KEYS[1], ARGV[1], ARGV[2], ARGV[6]
local input, output, floor, limit = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[7])
fence(leg, token)
local open = reservations(leg)
if open[id] then return {'granted', open[id].output} end
local job = get(leg, 'job')
if is_late(job) then return {'late', 0} end
if get(leg, 'stop') then return {'stop', 0} end

local cooldown = redis.call('PTTL', 'council:cooldown:' .. model)
if cooldown > 0 then return {'wait', cooldown} end
if limit > 0 and redis.call('SCARD', 'council:requests:' .. model) >= limit then return {'wait', 50} end

-- In each unit: what the whole input and one token of output cost.
local costs = {[TOKENS] = {input, 1}, [USD] = {tonumber(ARGV[8]), tonumber(ARGV[9])}}
floor = math.min(floor, output)
for _, unit in ipairs(UNITS) do
  local room, fixed, each = available(leg, unit), costs[unit][1], costs[unit][2]
  if room then
    if not fixed or room < fixed + floor * each then return {unit .. 'short', room} end
    if each > 0 then output = math.min(output, math.floor((room - fixed) / each)) end
  end
end

open[id] = {input = input, output = output, model = model}
if num(job, 'usd_budget') > 0 then open[id].usd = costs[USD][1] + output * costs[USD][2] end
redis.call('HSET', leg, 'reservations', cjson.encode(open))
redis.call('SADD', 'council:requests:' .. model, id)
for unit, amount in pairs({[TOKENS] = input + output, [USD] = open[id].usd}) do
  local drawn = num(job, unit .. 'budget') > 0 and math.max(0, amount - num(leg, unit .. 'left')) or 0
  add(job, unit .. 'free', -drawn)
  add(leg, unit .. 'left', drawn - amount)
end
return {'granted', output}
