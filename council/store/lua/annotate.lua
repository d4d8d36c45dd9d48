-- Attach evidence to a finished leg.
-- KEYS: job, leg. ARGV: the job's token, evidence, and whether it verified: '1', '0' or ''.
fence(KEYS[1], ARGV[1])
redis.call('HSET', KEYS[2], 'evidence', ARGV[2], 'verified', ARGV[3])
