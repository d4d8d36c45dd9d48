-- Queue again the work whose lease ran out.
-- `only` is empty, or the one job to do this for.
-- KEYS: ...only
for _, work in ipairs(redis.call('ZRANGEBYSCORE', LEASES, '-inf', now())) do
  if not only[1] or get(work, 'job') == only[1] then
    even_when_full()
    -- Never renewed on this server: its holder may have let go in a write that was lost.
    if redis.call('ZSCORE', INHERITED, work) == redis.call('ZSCORE', LEASES, work) then
      requeue(work, 'handed-over')
    else
      add(work, 'losses', 1)
      if get(work, 'alone') == get(work, 'token') then redis.call('HSET', work, 'lost_alone', 1) end
      count(1, 'takeovers', kind_of(work))
      requeue(work, 'lost')
    end
  end
end
