-- Record one fact of how the current attempt runs.
-- `field` is 'retention', 'effort' or 'under_way'.
-- KEYS: leg
-- ARGV: token, field, value
fence(leg, token)
redis.call('HSET', leg, field .. ':' .. get(leg, 'attempt'), value)
