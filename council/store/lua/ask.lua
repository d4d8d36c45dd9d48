-- Put a question to a person, unless it is there already. Returns the gate as it stands.
-- KEYS: job. ARGV: token, the gate's key, the gate as JSON.
local gates = KEYS[1] .. ':gates'
fence(KEYS[1], ARGV[1])
redis.call('HSETNX', gates, ARGV[2], ARGV[3])
return get(gates, ARGV[2])
