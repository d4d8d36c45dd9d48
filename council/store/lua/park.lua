-- Let go of a job that only waits for a person. Returns 0 if an answer or the deadline came first.
-- KEYS: job
-- ARGV: token, ...gates
fence(job, token)
for _, gate in ipairs(gates) do
  if cjson.decode(get(job .. ':gates', gate)).approved ~= cjson.null then return 0 end
end
if is_late(job) then return 0 end
revoke(job)
redis.call('HSET', job, 'state', 'parked', 'status', 'waiting', 'parked', now())
redis.call('ZREM', 'council:live:' .. get(job, 'pool'), get(job, 'id'))
emit(job, 'waiting')
return 1
