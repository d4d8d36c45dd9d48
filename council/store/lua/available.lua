-- The tokens that a leg could still spend; nothing if the job has no budget.
-- KEYS: leg.
local job = get(KEYS[1], 'job')
if num(job, 'budget') == 0 then return nil end
return num(KEYS[1], 'left') + spare(job)
