-- Set aside a request's worst case. Returns {'granted', output cap}, {'wait', ms},
-- {'short', tokens available} or {'stop', 0}.
-- KEYS: leg. ARGV: token, request id, input bound, output cap, its floor, model, its request limit.
local leg, token, id, model = KEYS[1], ARGV[1], ARGV[2], ARGV[6]
local input, output, floor, limit = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[7])
fence(leg, token)
local open = reservations(leg)
if open[id] then return {'granted', open[id].output} end
if get(leg, 'stop') then return {'stop', 0} end

local cooldown = redis.call('PTTL', 'council:cooldown:' .. model)
if cooldown > 0 then return {'wait', cooldown} end
if limit > 0 and redis.call('SCARD', 'council:requests:' .. model) >= limit then return {'wait', 50} end

local job, drawn = get(leg, 'job'), 0
if num(job, 'budget') > 0 then
  local left = num(leg, 'left')
  drawn = math.min(math.max(0, input + output - left), spare(job))
  if left + drawn - input < math.min(floor, output) then return {'short', left + drawn} end
  output = math.min(output, left + drawn - input)
end
open[id] = {input = input, output = output, model = model}
redis.call('HSET', leg, 'reservations', cjson.encode(open))
redis.call('SADD', 'council:requests:' .. model, id)
add(job, 'free', -drawn)
add(leg, 'left', drawn - input - output)
return {'granted', output}
