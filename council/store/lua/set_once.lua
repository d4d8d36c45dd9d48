-- Set a key unless it is set. Returns the value that stands. KEYS: the key. ARGV: a value, its life in seconds.
redis.call('SET', KEYS[1], ARGV[1], 'NX', 'EX', ARGV[2])
return redis.call('GET', KEYS[1])
