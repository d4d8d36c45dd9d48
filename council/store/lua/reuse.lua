-- Copy a finished leg from the job being replayed, at no cost in children or tokens.
-- KEYS: job, leg, earlier
-- ARGV: token, id
fence(job, token)
if redis.call('COPY', earlier .. ':leg:' .. id, leg) == 0 then return end
for attempt = 1, math.max(1, num(leg, 'attempt')) do
  local transcript = ':transcript:' .. attempt .. ':' .. id
  redis.call('COPY', earlier .. transcript, job .. transcript)
end
redis.call('HSET', leg, 'job', job, 'spent', 0)
redis.call('HSETNX', leg, 'reused_from', get(earlier, 'id'))
redis.call('RPUSH', job .. ':legs', id)
local planned = get(leg, 'kind') .. 's'
if num(job, planned) > 0 then add(job, planned, -1) end
emit(leg, 'reused')
