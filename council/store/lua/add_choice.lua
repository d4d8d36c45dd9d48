-- Add what the user did with a candidate to the job's `choices`, one JSON object a line.
-- A job that has been deleted stays so.
-- KEYS: job
-- ARGV: choice
local earlier = get(job, 'choices') or ''
if get(job, 'id') and not string.find(earlier, choice, 1, true) then
  redis.call('HSET', job, 'choices', earlier .. choice .. '\n')
end
