-- Add member legs to the plan, as far as children are left for them, or take some out. Returns how many.
-- `wanted` is below 0 to take some out. `least` is the fewest that are of any use.
-- KEYS: job
-- ARGV: token, key, wanted, least
local journal, field = job .. ':journal', 'plan:' .. key
wanted, least = tonumber(wanted), math.max(1, tonumber(least))
fence(job, token)
if not get(journal, field) then
  local granted = math.min(wanted, spare_children(job))
  if wanted < 0 then
    granted = -math.min(-wanted, num(job, 'members'))
  elseif granted < least then
    granted = 0
  end
  redis.call('HSET', journal, field, granted)
  add(job, 'members', granted)
  if granted > 0 then
    for _, unit in ipairs(UNITS) do
      local free = math.max(0, num(job, unit .. 'free'))
      redis.call('HSET', job, unit .. 'share', math.floor(free / num(job, 'members')))
    end
  end
end
return num(journal, field)
