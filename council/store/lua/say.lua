-- Tell the user something, once however often the strategy is run.
-- `kind` is 'note' or 'warning'.
-- KEYS: work
-- ARGV: token, kind, text
fence(work, token)
local job = get(work, 'job')
if redis.call('HSETNX', job .. ':journal', 'said:' .. redis.sha1hex(text), 1) == 0 then return end
if kind == 'warning' then redis.call('ZADD', job .. ':warnings', now(), text) end
emit(job, kind, text)
