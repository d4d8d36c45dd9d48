-- The fleet's counters, and for each queue: its name, its depth, and the ms that its oldest work has waited.
local queues = {}
for _, queue in ipairs(redis.call('SMEMBERS', 'council:queues')) do
  local since = redis.call('ZRANGE', 'council:since:' .. queue, 0, 0, 'WITHSCORES')[2]
  table.insert(queues, {queue, redis.call('ZCARD', 'council:ready:' .. queue), since and now() - since or 0})
end
return {redis.call('HGETALL', METRICS), queues}
