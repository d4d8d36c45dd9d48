-- Journal a live reading. Returns the one that was journalled first under its key.
-- KEYS: job. ARGV: token, key, value.
local journal, field = KEYS[1] .. ':journal', 'reading:' .. ARGV[2]
fence(KEYS[1], ARGV[1])
redis.call('HSETNX', journal, field, ARGV[3])
return get(journal, field)
