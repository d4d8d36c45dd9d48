-- Store a job and queue it, all at once. Returns 0 if what it builds on is gone,
-- or the id of the job that holds the lock it needs.
-- Each argument is JSON: its fields, its chunks' digests, and the jobs whose legs it may reuse.
-- KEYS: job
-- ARGV: fields, digests, sources
local blobs = cjson.decode(digests)
fields = cjson.decode(fields)
if redis.call('EXISTS', job) == 1 then return 1 end
if fields.replay_of and redis.call('EXISTS', 'council:job:' .. fields.replay_of) == 0 then return 0 end
for _, digest in ipairs(blobs) do
  if redis.call('EXISTS', 'council:blob:' .. digest) == 0 then return 0 end
end
if fields.lock and not redis.call('SET', fields.lock, fields.id, 'NX') then
  return redis.call('GET', fields.lock)
end
redis.call('HSET', job, 'job', job, 'status', 'queued', 'blobs', digests)
for field, value in pairs(fields) do redis.call('HSET', job, field, value) end
if fields.deadline then add(job, 'deadline', now()) end
for _, digest in ipairs(blobs) do
  redis.call('PERSIST', 'council:blob:' .. digest)
  redis.call('DEL', 'council:blob:' .. digest .. ':wanted')
  add('council:blob-users', digest, 1)
end
local time = microseconds()
redis.call('ZADD', 'council:jobs', time, fields.id)
for _, origin in ipairs(cjson.decode(fields.origins)) do
  redis.call('ZADD', 'council:jobs:' .. origin, time, fields.id)
end
redis.call('ZADD', 'council:ids', 0, fields.id)
redis.call('ZADD', 'council:live:' .. fields.pool, fields.format, fields.id)
for _, source in ipairs(cjson.decode(sources)) do
  local earlier = 'council:job:' .. source
  if redis.call('EXISTS', earlier) == 1 then
    local replays = cjson.decode(get(earlier, 'replays') or '[]')
    table.insert(replays, fields.id)
    redis.call('HSET', earlier, 'replays', cjson.encode(replays))
  end
end
enqueue(job)
return 1
