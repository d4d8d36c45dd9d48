-- Give back a lease whose claim Redis lost, unless the work has moved on since.
-- KEYS: work
-- ARGV: worker, token, lease_ms, attempt
local state = get(work, 'state')
if state ~= 'queued' and state ~= 'running' then return end
if num(work, 'claimed') > redoing or num(work, 'attempt') ~= tonumber(attempt) then return end
revoke(work)
grant(work, worker, token, lease_ms, redoing)
