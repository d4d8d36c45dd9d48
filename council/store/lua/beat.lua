-- Say that a worker is alive and renew its leases. Returns, for each, 'held', 'stop', 'late' or 'lost'.
-- KEYS: the work. ARGV: worker id, its record, lease in ms, the stamp of its last write, then a token for each key.
local worker, record, lease_ms = ARGV[1], ARGV[2], ARGV[3]
even_when_full()
-- A lease that Redis has forgotten is about to be given back.
local unknown = is_catching_up(worker, ARGV[4]) and 'held' or 'lost'
redis.call('SET', 'council:worker:' .. worker, record, 'PX', lease_ms)
redis.call('SADD', 'council:workers', worker)
local states, expiry = {}, now() + lease_ms
for i, work in ipairs(KEYS) do
  local token, stop, job = unpack(redis.call('HMGET', work, 'token', 'stop', 'job'))
  if token == ARGV[4 + i] then
    redis.call('ZADD', LEASES, expiry, work)
    states[i] = work ~= job and is_late(job) and 'late' or stop and 'stop' or 'held'
  else
    states[i] = unknown
  end
end
return states
