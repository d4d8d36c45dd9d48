-- Set a key unless it is set. Returns the value that stands.
-- KEYS: key
-- ARGV: value, seconds
redis.call('SET', key, value, 'NX', 'EX', seconds)
return redis.call('GET', key)
