-- Give a job its outcome and stop whatever legs it still has. Returns 0 if it already had one.
-- `token` is '' to cancel it from outside. `winners` lists the winning legs, as JSON.
-- KEYS: job
-- ARGV: token, outcome, status, winners
if token ~= '' then fence(job, token) end
if get(job, 'outcome') then return 0 end
even_when_full()
revoke(job)
local lock = get(job, 'lock')
if lock and redis.call('GET', lock) == get(job, 'id') then redis.call('DEL', lock) end
redis.call('HSET', job, 'state', 'finished', 'outcome', outcome, 'winners', winners)
for _, id in ipairs(redis.call('LRANGE', job .. ':legs', 0, -1)) do stop_leg(job .. ':leg:' .. id) end
redis.call('HSET', job, 'final_status', status)
close_if_quiet(job)
return 1
