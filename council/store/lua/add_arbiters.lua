-- Add arbiters to the plan, if a child is left for each. Returns 1 if so, else 0.
-- KEYS: job
-- ARGV: token, key, wanted
local journal, field = job .. ':journal', 'arbiters:' .. key
wanted = tonumber(wanted)
fence(job, token)
if not get(journal, field) then
  local granted = spare_children(job) >= wanted
  redis.call('HSET', journal, field, granted and 1 or 0)
  if granted then add(job, 'arbiters', wanted) end
end
return num(journal, field)
