-- Replace the steps that an attempt carried over by ones that its own model can take.
-- KEYS: leg, transcript
-- ARGV: token, ...steps
fence(leg, token)
local attempt = get(leg, 'attempt')
redis.call('DEL', transcript)
for _, step in ipairs(steps) do redis.call('RPUSH', transcript, step) end
redis.call('HSET', leg, 'carried:' .. attempt, #steps)
redis.call('HDEL', leg, 'written_by:' .. attempt)
