-- Lease the next work in a queue. Returns its job id and leg id, or nothing.
-- ARGV: queue, worker, token, lease in ms.
local queue, worker, token, lease_ms = unpack(ARGV)
local ready = 'council:ready:' .. queue
local work, turn = unpack(redis.call('ZRANGE', ready, 0, 0, 'WITHSCORES'))
if not work then return nil end
redis.call('HSET', work, 'state', 'running', 'token', token, 'worker', worker)
redis.call('ZREM', ready, work)
local waited = math.max(0, now() - (redis.call('ZSCORE', 'council:since:' .. queue, work) or now()))
redis.call('ZREM', 'council:since:' .. queue, work)
count(waited, 'waited_ms', kind_of(work))
count(1, 'waits', kind_of(work), math.ceil(math.log(math.max(1, waited)) / math.log(2)))
redis.call('HSET', 'council:clocks', queue, math.max(tonumber(turn), num('council:clocks', queue)))
redis.call('ZADD', LEASES, now() + lease_ms, work)
local job, leg, attempt, losses = unpack(redis.call('HMGET', work, 'job', 'leg', 'attempt', 'losses'))
if leg then
  redis.call('HSET', work, 'worker:' .. attempt, worker)
else
  redis.call('HSET', job, 'status', 'running')
end
emit(work, 'started')
return {get(job, 'id'), leg or '', tonumber(losses) or 0}
