-- End a failed attempt and queue another that goes on from it on the main model, if the plan can spare it.
-- Returns 'queued', or what is lacking: 'children', 'tokens', 'dollars', 'time' or 'stop'.
-- Its first request takes `needed` tokens and `usd_needed` nanodollars. With no `ending`, it only answers.
-- KEYS: leg
-- ARGV: token, ending, patch, model, queue, needed, failure, usd_needed
fence(leg, token)
local job, attempt = get(leg, 'job'), num(leg, 'attempt')
if get(leg, 'stop') then return 'stop' end
if spare_children(job) < 1 then return 'children' end
if (available(leg, TOKENS) or math.huge) < tonumber(needed) then return 'tokens' end
if (available(leg, USD) or math.huge) < tonumber(usd_needed) then return 'dollars' end
if is_late(job) then return 'time' end
if ending == '' then return 'queued' end

redis.call('HSET', leg, 'ending:' .. attempt, ending)
set_patch(leg, attempt, patch)
revoke(leg)
add(job, 'children', -1)
redis.call('HSET', leg, 'attempt', attempt + 1, 'model', model, 'model:' .. (attempt + 1), model,
  'queue', queue, 'allowance', num(leg, 'left'), 'usd_allowance', get(leg, 'usd_left') or 0,
  'seconds', 0)
carry_over(leg, leg, attempt)
enqueue(leg, true)
emit(leg, 'recovered', failure)
count(1, 'recoveries', failure)
return 'queued'
