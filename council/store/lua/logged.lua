-- Runs a script, given as `body`, as a write that its worker logs. Returns {its stamp, its reply}.
-- ARGV: worker id; the stamp of its last write and '', or else a lost write's stamp and its entry in
-- council:redo; then the script's own.
local worker, stamp, entry, arguments = ARGV[1], tonumber(ARGV[2]), ARGV[3], {}
for i = 4, #ARGV do arguments[i - 3] = ARGV[i] end

if entry ~= '' then
  even_when_full()
  if redis.call('ZREM', REDO, entry) == 0 or last_kept(worker) >= stamp then return end
  redis.call('ZADD', WRITTEN, stamp, worker)
  redoing = stamp
  return body(arguments)
end

require_caught_up(worker, stamp)
local reply = body(arguments)
local newest = tonumber(redis.call('ZRANGE', WRITTEN, -1, -1, 'WITHSCORES')[2]) or 0
stamp = math.max(microseconds(), newest + 1, stamp + 1)
even_when_full()
redis.call('ZADD', WRITTEN, stamp, worker)
return {stamp, reply or false}
