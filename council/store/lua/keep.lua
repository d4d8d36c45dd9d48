-- Put off the expiry of chunks that no job needs yet. Returns 0 if any is gone.
-- KEYS: the chunks. ARGV: seconds.
for _, blob in ipairs(KEYS) do
  local left = redis.call('TTL', blob)
  if left == -2 then return 0 end
  if left >= 0 then redis.call('EXPIRE', blob, ARGV[1]) end
end
return 1
