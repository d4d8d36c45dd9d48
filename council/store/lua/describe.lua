-- Record one fact of how the current attempt runs.
-- KEYS: leg. ARGV: token, 'retention' or 'effort', its value.
local leg, token, field, value = KEYS[1], unpack(ARGV)
fence(leg, token)
redis.call('HSET', leg, field .. ':' .. get(leg, 'attempt'), value)
