-- A job's tokens at one instant. Returns {budget, spent, reserved, held}.
-- KEYS: job
local _, reserved = headroom(job, TOKENS)
reserved = reserved + num(job, 'unconfirmed')
return {num(job, 'budget'), num(job, 'spent'), reserved, get(job, 'ended') and 0 or num(job, 'held')}
