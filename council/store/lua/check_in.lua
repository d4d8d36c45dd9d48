-- Compare a worker's log with what Redis has. Returns {'behind', the stamp of the last write kept},
-- {'wait'} for other workers, {'redo'} or {'ok'}.
-- `latest` is the stamp of its last write.
-- ARGV: worker, latest
even_when_full()
notice_new_server()
redis.call('ZADD', PRESENT, now(), worker)
local kept = last_kept(worker)
if kept < tonumber(latest) and redis.call('ZCOUNT', REDO, latest, latest) == 0 then
  if not is_awaiting() then await_workers() end
  redis.call('ZADD', AWAITED, now() + AWAIT_MS, worker)
  return {'behind', kept}
end
redis.call('ZREM', AWAITED, worker)
if is_awaiting() then return {'wait'} end
redis.call('ZREMRANGEBYSCORE', PRESENT, '-inf', now() - AWAIT_MS)
redis.call('ZREMRANGEBYSCORE', WRITTEN, '-inf', forgotten_before())
return {redis.call('EXISTS', REDO) == 1 and 'redo' or 'ok'}
