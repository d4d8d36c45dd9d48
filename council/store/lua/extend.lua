-- Add member legs to the plan, as far as children are left for them. Returns how many.
-- KEYS: job. ARGV: token, key, how many are wanted, the fewest that are of any use.
local job, journal, field = KEYS[1], KEYS[1] .. ':journal', 'plan:' .. ARGV[2]
fence(job, ARGV[1])
if not get(journal, field) then
  local granted = math.min(tonumber(ARGV[3]), spare_children(job))
  if granted < math.max(1, tonumber(ARGV[4])) then granted = 0 end
  redis.call('HSET', journal, field, granted)
  if granted > 0 then
    add(job, 'members', granted)
    redis.call('HSET', job, 'share', math.floor(math.max(0, num(job, 'free')) / num(job, 'members')))
  end
end
return num(journal, field)
