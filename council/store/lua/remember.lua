-- Journal a live reading. Returns the one that was journalled first under its key.
-- KEYS: job
-- ARGV: token, key, value
local journal, field = job .. ':journal', 'reading:' .. key
fence(job, token)
redis.call('HSETNX', journal, field, value)
return get(journal, field)
