-- Take arbiters out of the plan. What was held for them goes to the other arbiters, or else is freed.
-- KEYS: job. ARGV: token, key, how many.
local job = KEYS[1]
fence(job, ARGV[1])
if redis.call('HSETNX', job .. ':journal', 'dropped:' .. ARGV[2], ARGV[3]) == 0 then return end
add(job, 'arbiters', -math.min(tonumber(ARGV[3]), num(job, 'arbiters')))
if num(job, 'arbiters') > 0 then return end
for _, unit in ipairs(UNITS) do
  local held = num(job, unit .. 'held')
  add(job, unit .. 'free', held)
  add(job, unit .. 'held', -held)
end
