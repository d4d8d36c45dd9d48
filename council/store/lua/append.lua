-- Add a step to a transcript, with the patch if that changed.
-- KEYS: leg, transcript. ARGV: token, the step's index, step, patch or '', seconds run,
-- and for a reply, what to show of it.
local leg, transcript = KEYS[1], KEYS[2]
local token, index, step, patch, seconds, shown = unpack(ARGV)
fence(leg, token)
local stored = redis.call('LLEN', transcript)
if stored > tonumber(index) then return end
-- Redis came back without its last writes. The leg goes on from what is left, under a new lease.
if stored < tonumber(index) then error({err = 'LEASELOST earlier steps are gone'}) end
even_when_full()
redis.call('RPUSH', transcript, step)
redis.call('HSET', leg, 'seconds', seconds)
if patch ~= '' then redis.call('HSET', leg, 'patch:' .. get(leg, 'attempt'), patch) end
if shown then
  add(leg, 'step', 1)
  emit(leg, 'step', shown)
end
