-- Commit a leg's result.
-- `patch` may be ''. `summary` is a word on how it ended. An arbiter read `ballots` ballots in two orders,
-- and the orders agreed on `same` of them; for other legs both are ''.
-- KEYS: leg
-- ARGV: token, ending, patch, summary, ballots, same
fence(leg, token)
even_when_full()
local attempt = get(leg, 'attempt')
redis.call('HSET', leg, 'ending:' .. attempt, ending)
set_patch(leg, attempt, patch)
if ballots ~= '' then
  add('council:consistency', 'ballots:' .. get(leg, 'model'), tonumber(ballots))
  add('council:consistency', 'same:' .. get(leg, 'model'), tonumber(same))
end
close_leg(leg, summary)
