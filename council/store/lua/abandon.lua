-- Delete the chunks that neither a job nor another submission needs.
-- KEYS: the chunks. ARGV: the submission.
for _, blob in ipairs(KEYS) do
  local wanted = blob .. ':wanted'
  if redis.call('SREM', wanted, ARGV[1]) == 1 and redis.call('EXISTS', wanted) == 0 then
    redis.call('DEL', blob)
  end
end
