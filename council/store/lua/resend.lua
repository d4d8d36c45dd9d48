-- Hand in lost writes, to be done again once every worker has.
-- ARGV: worker id, then a stamp and an entry for each.
even_when_full()
redis.call('ZADD', AWAITED, now() + AWAIT_MS, ARGV[1])
redis.call('ZADD', REDO, unpack(ARGV, 2))
