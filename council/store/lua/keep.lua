-- Put off the expiry of chunks that no job needs yet, for a submission that is under way.
-- Returns 0 if any is gone.
-- To store a chunk, give it alone, with its bytes as `data`.
-- KEYS: ...chunks
-- ARGV: seconds, submission, ...data
if data[1] then redis.call('SET', chunks[1], data[1], 'NX', 'EX', seconds) end
for _, blob in ipairs(chunks) do
  local left = redis.call('TTL', blob)
  if left == -2 then return 0 end
  if left >= 0 then
    redis.call('EXPIRE', blob, seconds)
    redis.call('SADD', blob .. ':wanted', submission)
    redis.call('EXPIRE', blob .. ':wanted', seconds)
  end
end
return 1
