-- Add member legs to the plan, as far as children are left for them, or take some out. Returns how many.
-- KEYS: job. ARGV: token, key, how many are wanted (below 0 to take out), the fewest that are of any use.
local job, journal, field = KEYS[1], KEYS[1] .. ':journal', 'plan:' .. ARGV[2]
local wanted, least = tonumber(ARGV[3]), math.max(1, tonumber(ARGV[4]))
fence(job, ARGV[1])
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
