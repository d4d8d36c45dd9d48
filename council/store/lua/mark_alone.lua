-- Record whether a leg is the only one on its worker, under this lease.
-- KEYS: leg
-- ARGV: token, alone
fence(leg, token)
redis.call('HSET', leg, 'alone', alone == '1' and token or '')
