-- Delete a job that ended before a given time, and the chunks that only it needed.
-- A job stays while a live one replays it, or if a newer format may have given it keys unknown here.
-- Returns 1 if it was deleted.
-- KEYS: job
-- ARGV: age_ms, own_format
local id, ended, origins, blobs, replays =
  unpack(redis.call('HMGET', job, 'id', 'ended', 'origins', 'blobs', 'replays'))
if not ended or tonumber(ended) > now() - age_ms then return 0 end
if num(job, 'format') > tonumber(own_format) then return 0 end
for _, replay in ipairs(cjson.decode(replays or '[]')) do
  local key = 'council:job:' .. replay
  if redis.call('EXISTS', key) == 1 and not get(key, 'ended') then return 0 end
end
even_when_full()
redis.call('ZREM', 'council:jobs', id)
redis.call('ZREM', 'council:ids', id)
for _, origin in ipairs(cjson.decode(origins)) do redis.call('ZREM', 'council:jobs:' .. origin, id) end
for _, leg in ipairs(redis.call('LRANGE', job .. ':legs', 0, -1)) do
  redis.call('DEL', job .. ':leg:' .. leg, job .. ':transcript:1:' .. leg, job .. ':transcript:2:' .. leg)
end
redis.call('DEL', job, job .. ':legs', job .. ':journal', job .. ':gates', job .. ':warnings', job .. ':events')
for _, digest in ipairs(cjson.decode(blobs)) do
  if redis.call('HINCRBY', 'council:blob-users', digest, -1) <= 0 then
    redis.call('HDEL', 'council:blob-users', digest)
    redis.call('DEL', 'council:blob:' .. digest)
  end
end
return 1
