-- For each job, the attempts that it paid for: the model, the tokens, the dollars, and 1 if more is unpriced.
-- KEYS: ...job_keys
local jobs = {}
for _, job in ipairs(job_keys) do
  local charges = {}
  for _, id in ipairs(redis.call('LRANGE', job .. ':legs', 0, -1)) do
    local leg = job .. ':leg:' .. id
    local kind, attempts, reused = unpack(redis.call('HMGET', leg, 'kind', 'attempt', 'reused_from'))
    for n = 1, (kind == 'command' or reused) and 0 or tonumber(attempts) or 0 do
      local tokens = num(leg, 'input:' .. n) + num(leg, 'cache_write:' .. n) + num(leg, 'output:' .. n)
      table.insert(charges, {get(leg, 'model:' .. n), tokens, get(leg, 'cost:' .. n) or '0', is_priced(leg, n) and 0 or 1})
    end
  end
  table.insert(jobs, charges)
end
return jobs
