-- Record one fact of how the current attempt runs.
-- `field` is 'retention', 'effort', 'under_way' or 'experiments'.
-- KEYS: leg
-- ARGV: token, field, value
fence(leg, token)
redis.call('HSET', leg, field .. ':' .. get(leg, 'attempt'), value)
