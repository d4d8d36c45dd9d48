-- Hand in lost writes, to be done again once every worker has.
-- `entries` has each write's stamp, then the write.
-- ARGV: worker, ...entries
even_when_full()
redis.call('ZADD', AWAITED, now() + AWAIT_MS, worker)
redis.call('ZADD', REDO, unpack(entries))
