-- Let go of a job that only waits for a person. Returns 0 if an answer or the deadline came first.
-- KEYS: job. ARGV: token, then the keys of the gates that it waits at.
local job = KEYS[1]
fence(job, ARGV[1])
for i = 2, #ARGV do
  if cjson.decode(get(job .. ':gates', ARGV[i])).approved ~= cjson.null then return 0 end
end
if is_late(job) then return 0 end
revoke(job)
redis.call('HSET', job, 'state', 'parked', 'status', 'waiting', 'parked', now())
redis.call('ZREM', 'council:live:' .. get(job, 'pool'), get(job, 'id'))
emit(job, 'waiting')
return 1
