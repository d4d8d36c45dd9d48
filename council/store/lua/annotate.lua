-- Attach evidence to a finished leg.
-- `verified` is '1', '0' or ''.
-- KEYS: job, leg
-- ARGV: token, evidence, verified
fence(job, token)
redis.call('HSET', leg, 'evidence', evidence, 'verified', verified)
