-- Put back a reservation that Redis lost. Its request was sent, so it stands whether or not it fits.
-- `settled` is '1' if a lost write that follows settles it.
-- KEYS: leg
-- ARGV: token, id, input, output, model, usd, settled
local job = get(leg, 'job')
if not job or reservations(leg)[id] then return end
local reservation = {input = tonumber(input), output = tonumber(output), model = model}
if num(job, 'usd_budget') > 0 then reservation.usd = tonumber(usd) end
set_aside(leg, id, reservation)
redis.call('HSET', job, 'lent', 1)
if settled ~= '1' and get(leg, 'token') ~= token then charge_as_reserved(leg, id, reservation) end
