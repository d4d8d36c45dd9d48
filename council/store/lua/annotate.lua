-- Attach evidence to a finished leg.
-- KEYS: job, leg. ARGV: the job's token, evidence.
fence(KEYS[1], ARGV[1])
redis.call('HSET', KEYS[2], 'evidence', ARGV[2])
