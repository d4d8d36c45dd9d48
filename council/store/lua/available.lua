-- For tokens, then for nanodollars: what a leg could still spend, and the most that it could reserve once
-- the requests in flight have ended; each is nothing without such a budget. Last, the job's unfinished legs.
-- Unless it must be exact, the most to reserve may be too low, but is found without reading every leg.
-- KEYS: leg
-- ARGV: exact, worker, latest
if worker ~= '' then require_caught_up(worker, latest) end
local job, answer = get(leg, 'job'), {}
for _, unit in ipairs(UNITS) do
  local share, most = available(leg, unit), nil
  if share then
    share = share + in_flight(leg, unit)
    most = share
    if get(job, 'lent') or exact == '1' then
      local room, reserved = headroom(job, unit)
      most = room + reserved
    end
  end
  table.insert(answer, share or false)
  table.insert(answer, most or false)
end
table.insert(answer, num(job, 'open_legs'))
return answer
