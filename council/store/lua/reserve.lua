-- Set aside a request's worst case. Returns {'granted', output cap}, {'wait', ms} for the model,
-- {'crowded', ms} for requests in flight, {'short', tokens available}, {'usd_short', nanodollars available},
-- {'late', 0} or {'stop', 0}.
-- What the request is likely to cost must fit the leg's share, and its worst case the job's headroom.
-- `input` bounds the input, `output` is the cap wanted and `floor` the least of use. `limit` is the model's
-- most requests at once. The usd_ prices, in nanodollars, are for the whole input, the likely input and each
-- token of output; they are '' without a price.
-- KEYS: leg
-- ARGV: token, id, input, likely_input, output, floor, model, limit, usd_input, usd_likely, usd_each
input, output, floor, limit = tonumber(input), tonumber(output), tonumber(floor), tonumber(limit)
fence(leg, token)
local open = reservations(leg)
if open[id] then return {'granted', open[id].output} end
local job = get(leg, 'job')
if is_late(job) then return {'late', 0} end
if get(leg, 'stop') then return {'stop', 0} end

local cooldown = redis.call('PTTL', 'council:cooldown:' .. model)
if cooldown > 0 then return {'wait', cooldown} end
if limit > 0 and redis.call('SCARD', 'council:requests:' .. model) >= limit then return {'wait', 50} end

local costs = {
  [TOKENS] = {input, tonumber(likely_input), 1},
  [USD] = {tonumber(usd_input), tonumber(usd_likely), tonumber(usd_each)},
}
floor = math.min(floor, output)

-- Lowers `output` to what one budget allows, or returns why the request cannot go now.
local function fit(unit, own, worst, likely, each)
  if not worst then return {unit .. 'short', own} end
  -- A worker of format 1 knows nothing of borrowed headroom.
  if num(job, 'format') < 2 then likely = worst end
  local function affordable(room, fixed)
    if room < fixed + floor * each then return nil end
    return each > 0 and math.min(output, math.floor((room - fixed) / each)) or output
  end
  local cap = affordable(own, likely)
  if cap ~= output and in_flight(leg, unit) > 0 then return {'crowded', 50} end
  if not cap then return {unit .. 'short', own} end
  output = cap
  -- A little less output is better than waiting for others' headroom.
  local unaided = affordable(own, worst)
  if unaided and unaided >= 0.9 * output then
    output = unaided
    if not get(job, 'lent') then return nil end
  end
  local room, reserved = headroom(job, unit)
  cap = affordable(room, worst)
  if cap ~= output and reserved > 0 and affordable(room + reserved, worst) then return {'crowded', 100} end
  if not cap then return {unit .. 'short', room + reserved} end
  output = cap
  redis.call('HSET', job, 'lent', 1)
end

for _, unit in ipairs(UNITS) do
  local own = available(leg, unit)
  local refusal = own and fit(unit, own, costs[unit][1], costs[unit][2], costs[unit][3])
  if refusal then return refusal end
end

local reservation = {input = input, output = output, model = model}
if num(job, 'usd_budget') > 0 then reservation.usd = costs[USD][1] + output * costs[USD][3] end
set_aside(leg, id, reservation)
return {'granted', output}
