-- What members did in some finished, judged jobs, as JSON. It reads only short fields, and writes nothing.
-- KEYS: ...job_keys
-- ARGV: own_format
local function attempts_of(leg, count)
  local attempts = {}
  for n = 1, count do
    local model, worker, cost = unpack(redis.call('HMGET', leg, 'model:' .. n, 'worker:' .. n, 'cost:' .. n))
    if worker then table.insert(attempts, {model, is_priced(leg, n) and (cost or '0') or cjson.null}) end
  end
  return attempts
end

local function legs_of(job, job_id)
  local legs = {}
  for _, id in ipairs(redis.call('LRANGE', job .. ':legs', 0, -1)) do
    local leg = job .. ':leg:' .. id
    local member, attempt, reused_from, summary, verified =
      unpack(redis.call('HMGET', leg, 'member', 'attempt', 'reused_from', 'summary', 'verified'))
    local attempts = member and attempts_of(leg, tonumber(attempt)) or {}
    if #attempts > 0 then
      table.insert(legs, {id, member, reused_from or job_id, summary or '', verified or '', attempts})
    end
  end
  return legs
end

local jobs = {}
for _, job in ipairs(job_keys) do
  local id, format, judged, ended, status, verifies, winners, choices =
    unpack(redis.call('HMGET', job, 'id', 'format', 'judged', 'ended', 'status', 'verifies', 'winners', 'choices'))
  local counts = judged and ended and status ~= 'cancelled' and tonumber(format) <= tonumber(own_format)
  local legs = counts and legs_of(job, id) or {}
  if #legs > 0 then
    local strategy = get(job, 'strategy') or string.match(get(job, 'spec'), '"strategy":"(.-)"')
    table.insert(jobs, {id, strategy, verifies == '1', winners or '[]', legs, choices or ''})
  end
end
return cjson.encode(jobs)
