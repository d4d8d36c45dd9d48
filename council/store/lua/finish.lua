-- Commit a leg's result.
-- KEYS: leg. ARGV: token, ending, patch or '', a word on how it ended, and for an arbiter, how many
-- ballots it read in two orders and on how many those agreed.
local leg = KEYS[1]
local token, ending, patch, summary, ballots, same = unpack(ARGV)
fence(leg, token)
even_when_full()
local attempt = get(leg, 'attempt')
redis.call('HSET', leg, 'ending:' .. attempt, ending)
if patch ~= '' then redis.call('HSET', leg, 'patch:' .. attempt, patch) end
if ballots then
  add('council:consistency', 'ballots:' .. get(leg, 'model'), tonumber(ballots))
  add('council:consistency', 'same:' .. get(leg, 'model'), tonumber(same))
end
close_leg(leg, summary)
