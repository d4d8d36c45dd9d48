-- Put off the expiry of chunks that no job needs yet, for a submission that is under way.
-- Returns 0 if any is gone. KEYS: the chunks. ARGV: seconds, the submission, and to store one, its bytes.
local seconds, submission, data = unpack(ARGV)
if data then redis.call('SET', KEYS[1], data, 'NX', 'EX', seconds) end
for _, blob in ipairs(KEYS) do
  local left = redis.call('TTL', blob)
  if left == -2 then return 0 end
  if left >= 0 then
    redis.call('EXPIRE', blob, seconds)
    redis.call('SADD', blob .. ':wanted', submission)
    redis.call('EXPIRE', blob .. ':wanted', seconds)
  end
end
return 1
