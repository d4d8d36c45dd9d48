-- Add a step to a transcript, with the patch if that changed.
-- If earlier steps are missing it adds nothing, and returns how many there are.
-- `patch` is JSON, or a delta from the stored one, or ''.
-- `shown` is what progress shows of a reply, and '' for any other step.
-- KEYS: leg, transcript
-- ARGV: token, index, step, patch, seconds, shown
fence(leg, token)
local stored = redis.call('LLEN', transcript)
if stored > tonumber(index) then return end
if stored < tonumber(index) then return stored end
even_when_full()
redis.call('RPUSH', transcript, step)
redis.call('HSET', leg, 'seconds', seconds)
local attempt = get(leg, 'attempt')
if patch == '' or patch:sub(1, 1) == '{' then set_patch(leg, attempt, patch) else add_delta(leg, attempt, patch) end
if shown ~= '' then
  add(leg, 'step', 1)
  emit(leg, 'step', shown)
end
