-- For each of these jobs that exists: its listing, status, tokens spent, and 1 if a gate is open.
-- Formats 1 and 2 have no listing, and their spec holds the same fields.
-- KEYS: ...job_keys
local rows = {}
for _, job in ipairs(job_keys) do
  local listing, status, spent = unpack(redis.call('HMGET', job, 'listing', 'status', 'spent'))
  if status then
    local open = 0
    if redis.call('HEXISTS', job, 'outcome') == 0 then
      for _, gate in ipairs(redis.call('HVALS', job .. ':gates')) do
        if cjson.decode(gate).approved == cjson.null then open = 1 end
      end
    end
    table.insert(rows, {listing or get(job, 'spec'), status, spent or '0', open})
  end
end
return rows
