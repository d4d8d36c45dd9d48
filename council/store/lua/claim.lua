-- Lease the next work in a queue. Returns nothing, or its job id, leg id, attempt and losses, and 1 if a
-- worker was lost that ran nothing else.
-- ARGV: queue, worker, token, lease_ms
local ready = 'council:ready:' .. queue
local work, turn = unpack(redis.call('ZRANGE', ready, 0, 0, 'WITHSCORES'))
if not work then return nil end
grant(work, worker, token, lease_ms, microseconds())
redis.call('ZREM', ready, work)
local waited = math.max(0, now() - (redis.call('ZSCORE', 'council:since:' .. queue, work) or now()))
redis.call('ZREM', 'council:since:' .. queue, work)
count(waited, 'waited_ms', kind_of(work))
count(1, 'waits', kind_of(work), math.ceil(math.log(math.max(1, waited)) / math.log(2)))
redis.call('HSET', 'council:clocks', queue, math.max(tonumber(turn), num('council:clocks', queue)))
local job, leg = get(get(work, 'job'), 'id'), get(work, 'leg') or ''
return {job, leg, num(work, 'attempt'), num(work, 'losses'), num(work, 'lost_alone')}
