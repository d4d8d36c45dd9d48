-- Record whether a leg is the only one on its worker, under this lease.
-- KEYS: leg. ARGV: token, '1' if it is.
fence(KEYS[1], ARGV[1])
redis.call('HSET', KEYS[1], 'alone', ARGV[2] == '1' and ARGV[1] or '')
