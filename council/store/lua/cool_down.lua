-- Hold back every request to a model, never for less than it already is.
-- ARGV: model, ms.
local key = 'council:cooldown:' .. ARGV[1]
if redis.call('PTTL', key) < tonumber(ARGV[2]) then redis.call('SET', key, 1, 'PX', ARGV[2]) end
