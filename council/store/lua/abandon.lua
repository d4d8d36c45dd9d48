-- Delete the chunks that neither a job nor another submission needs.
-- KEYS: ...chunks
-- ARGV: submission
for _, blob in ipairs(chunks) do
  local wanted = blob .. ':wanted'
  local is_last = redis.call('SREM', wanted, submission) == 1 and redis.call('EXISTS', wanted) == 0
  if is_last and redis.call('TTL', blob) >= 0 then redis.call('DEL', blob) end
end
