-- Journal a leg, give it a child and an allowance, and queue it. Returns its state.
-- KEYS: job, leg. ARGV: the job's token, leg id, kind, request, digest, queue, model, '1' if it is
-- stopped before it starts, and the member's name.
local job, leg = KEYS[1], KEYS[2]
local token, id, kind, request, digest, queue, model, stopped, member = unpack(ARGV)
fence(job, token)
if redis.call('EXISTS', leg) == 1 then return get(leg, 'state') end
redis.call('HSET', leg, 'job', job, 'leg', id, 'kind', kind, 'request', request, 'digest', digest,
  'queue', queue, 'attempt', 1, 'model', model, 'model:1', model)
if kind == 'member' then redis.call('HSET', leg, 'member', member) end
redis.call('RPUSH', job .. ':legs', id)
add(job, 'open_legs', 1)

if kind ~= 'command' then
  local planned = num(job, kind .. 's')
  if stopped == '1' then
    add(job, kind .. 's', planned > 0 and -1 or 0)
    redis.call('HSET', leg, 'attempt', 0, 'stop', 1)
    close_leg(leg, 'abort')
    return 'finished'
  elseif planned == 0 and spare_children(job) < 1 then
    redis.call('HSET', leg, 'attempt', 0)
    close_leg(leg, 'budget')
    return 'finished'
  end
  local from_held, from_free = 0, spare(job)
  if planned > 0 and kind == 'arbiter' then
    from_held, from_free = math.floor(num(job, 'held') / planned), math.floor(from_free / planned)
  elseif planned > 0 then
    from_free = math.floor(math.max(0, num(job, 'free')) / planned)
  end
  add(job, kind .. 's', planned > 0 and -1 or 0)
  add(job, 'children', -1)
  add(job, 'held', -from_held)
  add(job, 'free', -from_free)
  redis.call('HSET', leg, 'allowance', from_held + from_free, 'left', from_held + from_free)
end
enqueue(leg)
emit(leg, 'queued')
return 'queued'
