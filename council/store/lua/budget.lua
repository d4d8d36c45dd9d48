-- A job's tokens at one instant. Returns {budget, spent, reserved, held}. KEYS: job.
local job, reserved = KEYS[1], 0
for _, leg in ipairs(redis.call('LRANGE', job .. ':legs', 0, -1)) do
  for _, open in pairs(reservations(job .. ':leg:' .. leg)) do reserved = reserved + open.input + open.output end
end
return {num(job, 'budget'), num(job, 'spent'), reserved, get(job, 'ended') and 0 or num(job, 'held')}
