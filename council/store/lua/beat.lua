-- Say that a worker is alive and renew its leases. Returns, for each, 'held', 'stop', 'late' or 'lost'.
-- `latest` is the stamp of its last write. Each piece of work in `held` has its token in `tokens`.
-- KEYS: ...held
-- ARGV: worker, record, lease_ms, latest, ...tokens
even_when_full()
-- A lease that Redis has forgotten is about to be given back.
local unknown = is_catching_up(worker, latest) and 'held' or 'lost'
redis.call('SET', 'council:worker:' .. worker, record, 'PX', lease_ms)
redis.call('SADD', 'council:workers', worker)
redis.call('ZADD', 'council:seen', now(), worker)
redis.call('ZREMRANGEBYSCORE', 'council:seen', '-inf', now() - 24 * 3600 * 1000)
local states, expiry = {}, now() + lease_ms
for i, work in ipairs(held) do
  local token, stop, job = unpack(redis.call('HMGET', work, 'token', 'stop', 'job'))
  if token == tokens[i] then
    redis.call('ZADD', LEASES, expiry, work)
    states[i] = work ~= job and is_late(job) and 'late' or stop and 'stop' or 'held'
  else
    states[i] = unknown
  end
end
return states
