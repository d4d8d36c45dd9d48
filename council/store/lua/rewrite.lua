-- Replace the steps that an attempt carried over by ones that its own model can take.
-- KEYS: leg, transcript. ARGV: token, then the steps.
local leg, transcript = KEYS[1], KEYS[2]
fence(leg, ARGV[1])
local attempt = get(leg, 'attempt')
redis.call('DEL', transcript)
for index = 2, #ARGV do redis.call('RPUSH', transcript, ARGV[index]) end
redis.call('HSET', leg, 'carried:' .. attempt, #ARGV - 1)
redis.call('HDEL', leg, 'written_by:' .. attempt)
