-- Take arbiters out of the plan. What was held for them goes to the other arbiters, or else is freed.
-- KEYS: job
-- ARGV: token, key, dropped
fence(job, token)
if redis.call('HSETNX', job .. ':journal', 'dropped:' .. key, dropped) == 0 then return end
add(job, 'arbiters', -math.min(tonumber(dropped), num(job, 'arbiters')))
if num(job, 'arbiters') > 0 then return end
for _, unit in ipairs(UNITS) do
  local held = num(job, unit .. 'held')
  add(job, unit .. 'free', held)
  add(job, unit .. 'held', -held)
end
