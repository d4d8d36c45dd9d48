-- Put a question to a person, unless it is there already. Returns the gate as it stands.
-- KEYS: job
-- ARGV: token, key, gate
local gates = job .. ':gates'
fence(job, token)
redis.call('HSETNX', gates, key, gate)
return get(gates, key)
