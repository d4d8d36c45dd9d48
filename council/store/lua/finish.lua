-- Commit a leg's result.
-- KEYS: leg. ARGV: token, ending, patch or '', a word on how it ended.
local leg = KEYS[1]
local token, ending, patch, summary = unpack(ARGV)
fence(leg, token)
even_when_full()
local attempt = get(leg, 'attempt')
redis.call('HSET', leg, 'ending:' .. attempt, ending)
if patch ~= '' then redis.call('HSET', leg, 'patch:' .. attempt, patch) end
close_leg(leg, summary)
