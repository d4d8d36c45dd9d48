-- Tell the user something, once however often the strategy is run.
-- KEYS: work. ARGV: token, 'note' or 'warning', text.
local work, token, kind, text = KEYS[1], unpack(ARGV)
fence(work, token)
local job = get(work, 'job')
if redis.call('HSETNX', job .. ':journal', 'said:' .. redis.sha1hex(text), 1) == 0 then return end
if kind == 'warning' then redis.call('ZADD', job .. ':warnings', now(), text) end
emit(job, kind, text)
