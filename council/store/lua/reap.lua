-- Queue again the work whose lease ran out.
-- KEYS: optionally, the one job to do this for.
for _, work in ipairs(redis.call('ZRANGEBYSCORE', LEASES, '-inf', now())) do
  if not KEYS[1] or get(work, 'job') == KEYS[1] then
    even_when_full()
    add(work, 'losses', 1)
    count(1, 'takeovers', kind_of(work))
    requeue(work, 'lost')
  end
end
