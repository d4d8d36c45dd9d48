-- Answer a gate and wake its job. Returns 0 if it has another answer, or the job has ended.
-- `answered` is the gate with its answer, as JSON.
-- KEYS: job
-- ARGV: key, answered
local gate = get(job .. ':gates', key)
if gate == answered then return 1 end
if not gate or cjson.decode(gate).approved ~= cjson.null or get(job, 'outcome') then return 0 end
redis.call('HSET', job .. ':gates', key, answered)
if get(job, 'state') == 'parked' then
  if get(job, 'deadline') then add(job, 'deadline', now() - num(job, 'parked')) end
  redis.call('HDEL', job, 'parked')
  redis.call('HSET', job, 'status', 'queued')
  redis.call('ZADD', 'council:live:' .. get(job, 'pool'), get(job, 'format'), get(job, 'id'))
  enqueue(job)
end
return 1
