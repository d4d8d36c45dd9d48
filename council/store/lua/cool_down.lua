-- Hold back every request to a model, never for less than it already is.
-- ARGV: model, ms
local key = 'council:cooldown:' .. model
if redis.call('PTTL', key) < tonumber(ms) then redis.call('SET', key, 1, 'PX', ms) end
