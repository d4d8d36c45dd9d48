-- Journal a leg, give it a child and an allowance, and queue it. Returns its state.
-- `stopped` is '1' if it is stopped before it starts. `skipped` lists the models that its chain passed over,
-- as JSON. `earlier` is the job in which the same leg stopped, if it is to go on from there.
-- KEYS: job, leg
-- ARGV: token, id, kind, request, digest, queue, model, stopped, member, skipped, earlier, ahead_of
fence(job, token)
if redis.call('EXISTS', leg) == 1 then return get(leg, 'state') end
redis.call('HSET', leg, 'job', job, 'leg', id, 'kind', kind, 'request', request, 'digest', digest,
  'queue', queue, 'attempt', 1, 'model', model, 'model:1', model)
if kind == 'member' and member ~= '' then redis.call('HSET', leg, 'member', member) end
if skipped ~= '[]' then redis.call('HSET', leg, 'skipped', skipped) end
for _, skip in ipairs(cjson.decode(skipped)) do emit(leg, 'skipped', skip.model .. ': ' .. skip.reason) end
redis.call('RPUSH', job .. ':legs', id)
local from = 'council:job:' .. earlier .. ':leg:' .. id
if earlier ~= '' and redis.call('EXISTS', from) == 1 then
  -- In format 1 a second attempt began with nothing.
  local went_further = get(from, 'carried:2') or num(from, 'requests:2') > 0
  carry_over(leg, from, went_further and 2 or 1)
  redis.call('HSET', leg, 'resumed_from', earlier)
end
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
  for _, unit in ipairs(UNITS) do
    local from_held, from_free = 0, spare(job, unit)
    if planned > 0 and kind == 'arbiter' then
      from_held = math.floor(num(job, unit .. 'held') / planned)
      from_free = math.floor(from_free / math.max(1, planned - tonumber(ahead_of)))
    elseif planned > 0 then
      from_free = math.floor(math.max(0, num(job, unit .. 'free')) / planned)
    end
    add(job, unit .. 'held', -from_held)
    add(job, unit .. 'free', -from_free)
    add(leg, unit .. 'allowance', from_held + from_free)
    add(leg, unit .. 'left', from_held + from_free)
  end
  add(job, kind .. 's', planned > 0 and -1 or 0)
  add(job, 'children', -1)
end
enqueue(leg)
emit(leg, 'queued')
return 'queued'
