-- Shared by every script. Keys, with JOB = council:job:ID:
--
--   JOB                      hash    spec, status, outcome, the ledger, its lease, and the user's choices
--   JOB:legs                 list    leg ids in the order admitted
--   JOB:leg:LEG              hash    request, lease, allowance, reservations, and FIELD:N for attempt N
--   JOB:transcript:N:LEG     list    the steps of attempt N
--   JOB:journal              hash    live readings that a strategy must see again on takeover
--   JOB:gates                hash    questions for a person, and their answers
--   JOB:warnings             zset    each said once
--   JOB:events               stream
--   council:jobs[:ORIGIN]    zset    job ids by time; council:ids holds them by name
--   council:live:POOL        zset    unfinished job ids, scored by format
--   council:ready:QUEUE      zset    work to claim, in fair order; the list QUEUE holds Celery's nudges
--   council:since:QUEUE      zset    the same work by when it was queued; council:queues lists the queues
--   council:clocks           hash    each queue's place in that order
--   council:v1:leases        zset    running work by expiry
--   council:worker:ID        string  what a live process says of itself; council:workers lists the ids
--   council:seen             zset    each process by its last beat, for a day, unless it has left in order
--   council:inbox:WORKER     list    finished legs of the jobs that this worker coordinates
--   council:requests:MODEL   set     requests in flight; council:cooldown:MODEL exists after a 429
--   council:blob:DIGEST      string  a chunk; council:blob-users counts the jobs that need each
--   council:blob:DIGEST:wanted       the submissions under way that need a chunk which no job has yet
--   council:consistency      hash    for each judge's model, ballots read and how many agreed in both orders
--   council:lock:DIGEST      string  the live job that works on a task list
--   council:metrics          hash    counters for operators: a field is a name and its labels, one a line
--   council:main             string  the main model, or its chain with one model a line
--   council:idempotency:KEY  string  a request's digest and the job that it started; expires
--   council:unhealthy:POOL:MODEL     how it last failed; expires
--
-- `rollback.lua` has the keys that make up for lost writes.
--
-- "Work" is a job's or a leg's hash: both have job, queue, state, token, worker and losses.
-- The ledger: free tokens; held, for arbiters; members and arbiters, planned but not admitted;
-- share, what each such member is owed; children left. Dollars have a ledger of the same shape, in whole
-- nanodollars, whose fields begin with usd_. A leg's `left` is its share, less what it has spent and reserved.
-- It goes below 0 when a reservation borrows headroom, and the job is then marked `lent`.
-- Every script is safe to send twice. Its header names its KEYS and ARGV, which `scripts.py` makes locals.

local LEASES, METRICS = 'council:v1:leases', 'council:metrics'
local TOKENS, USD = '', 'usd_'
local UNITS = {TOKENS, USD}

local function get(key, field) return redis.call('HGET', key, field) end
local function num(key, field) return tonumber(redis.call('HGET', key, field)) or 0 end
local function add(key, field, amount)
  if amount ~= 0 then redis.call('HINCRBY', key, field, string.format('%d', amount)) end
end

local function count(amount, ...) add(METRICS, table.concat({...}, '\n'), amount) end
local function kind_of(work) return get(work, 'kind') or 'job' end

local function microseconds()
  local time = redis.call('TIME')
  return time[1] * 1e6 + time[2]
end

local function now() return math.floor(microseconds() / 1000) end

-- The ms until a job's deadline; nothing if it has none. Its clock stands still while it is parked.
local function time_left(job)
  local deadline, parked = unpack(redis.call('HMGET', job, 'deadline', 'parked'))
  return deadline and deadline - (parked or now()) or nil
end

local function is_late(job) return (time_left(job) or 1) <= 0 end

-- The error is a string, since Redis 6.2 cannot report a table.
local function fence(work, token)
  if get(work, 'token') ~= token then error('LEASELOST the work has moved on') end
end

-- A full Redis refuses a script whose first write adds data, and lets any other run to its end.
-- So what stops work or keeps paid work starts with this, and only new spending has to wait.
local function even_when_full() redis.call('DEL', 'council:nothing') end

-- A worker of several processes gives each the id WORKER/PROCESS, and is shown as one.
local function listed_id(worker) return worker:match('^[^/]*') end

local function emit(work, kind, text)
  local job, leg, model, worker, step, spent =
    unpack(redis.call('HMGET', work, 'job', 'leg', 'model', 'worker', 'step', 'spent'))
  redis.call('XADD', job .. ':events', '*', 'kind', kind, 'text', text or '', 'leg', leg or '',
    'model', model or '', 'worker', listed_id(worker or ''), 'step', step or 0, 'tokens', spent or 0)
end

-- Start-time fair queueing: jobs take turns, however many legs each has waiting.
local function enqueue(work, at_front)
  local job, queue = unpack(redis.call('HMGET', work, 'job', 'queue'))
  local turn = num('council:clocks', queue)
  if not at_front then
    turn = math.max(turn, num(job, 'turn:' .. queue)) + 1
    redis.call('HSET', job, 'turn:' .. queue, turn)
  end
  redis.call('HSET', work, 'state', 'queued')
  redis.call('ZADD', 'council:ready:' .. queue, turn, work)
  redis.call('ZADD', 'council:since:' .. queue, now(), work)
  redis.call('SADD', 'council:queues', queue)
end

-- Lease work to a worker, as of `time` in microseconds.
local function grant(work, worker, token, lease_ms, time)
  redis.call('HSET', work, 'state', 'running', 'token', token, 'worker', worker, 'claimed', time)
  redis.call('ZADD', LEASES, now() + lease_ms, work)
  if get(work, 'leg') then
    redis.call('HSET', work, 'worker:' .. get(work, 'attempt'), listed_id(worker))
  else
    redis.call('HSET', work, 'status', 'running')
  end
  emit(work, 'started')
end

-- What no planned leg needs.
local function spare(job, unit)
  return math.max(0, num(job, unit .. 'free') - num(job, 'members') * num(job, unit .. 'share'))
end

-- What a leg could still spend; nothing if the job has no such budget.
local function available(leg, unit)
  local job = get(leg, 'job')
  return num(job, unit .. 'budget') > 0 and num(leg, unit .. 'left') + spare(job, unit) or nil
end

local function spare_children(job)
  return num(job, 'children') - num(job, 'members') - num(job, 'arbiters')
end

-- Whether attempt n's cost is all known. An agent on its own login has a queue that says so.
local function is_priced(leg, n)
  return not (get(leg, 'unpriced:' .. n) or string.find(get(leg, 'queue') or '', '%._login$'))
end

local function reservations(leg) return cjson.decode(get(leg, 'reservations') or '{}') end

local function in_flight(leg, unit)
  local total = 0
  for _, open in pairs(reservations(leg)) do
    total = total + (unit == USD and (open.usd or 0) or open.input + open.output)
  end
  return total
end

-- What is neither spent, reserved nor held for arbiters; and what is reserved.
local function headroom(job, unit)
  local room, reserved = num(job, unit .. 'free'), 0
  for _, id in ipairs(redis.call('LRANGE', job .. ':legs', 0, -1)) do
    local leg = job .. ':leg:' .. id
    room, reserved = room + num(leg, unit .. 'left'), reserved + in_flight(leg, unit)
  end
  return room, reserved
end

-- Open a reservation out of the leg's share, then out of what is spare.
local function set_aside(leg, id, reservation)
  local job, open = get(leg, 'job'), reservations(leg)
  open[id] = reservation
  redis.call('HSET', leg, 'reservations', cjson.encode(open))
  redis.call('SADD', 'council:requests:' .. reservation.model, id)
  for unit, amount in pairs({[TOKENS] = reservation.input + reservation.output, [USD] = reservation.usd}) do
    local drawn = math.min(spare(job, unit), math.max(0, amount - num(leg, unit .. 'left')))
    add(job, unit .. 'free', -drawn)
    add(leg, unit .. 'left', drawn - amount)
  end
end

-- Turn a reservation into spend. Without `usd`, it costs the nanodollars that were reserved.
local function charge(leg, id, usage, usd)
  local open = reservations(leg)
  local reserved = open[id]
  if not reserved then return end
  open[id] = nil
  local job, attempt, model = unpack(redis.call('HMGET', leg, 'job', 'attempt', 'model'))
  local spent = usage.input + usage.cache_write + usage.output
  redis.call('HSET', leg, 'reservations', cjson.encode(open))
  redis.call('SREM', 'council:requests:' .. reserved.model, id)
  local unconfirmed = usage.unconfirmed or 0
  add(leg, 'left', reserved.input + reserved.output - spent - unconfirmed)
  add(leg, 'unconfirmed:' .. attempt, unconfirmed)
  add(job, 'unconfirmed', unconfirmed)
  if reserved.usd and usd then add(leg, 'usd_left', reserved.usd - usd) end
  add(leg, 'spent', spent)
  add(job, 'spent', spent)
  for _, field in ipairs({'input', 'output', 'cache_read', 'cache_write'}) do
    add(leg, field .. ':' .. attempt, usage[field])
    count(usage[field], 'tokens', model, field)
  end
  add(leg, 'requests:' .. attempt, usage.requests)
  count(usage.requests, 'requests', model)
  if usage.estimated then redis.call('HSET', leg, 'estimated:' .. attempt, 1) end
  local cost = type(usage.cost_usd) == 'number' and usage.cost_usd or reserved.usd and reserved.usd / 1e9
  if cost then
    redis.call('HINCRBYFLOAT', leg, 'cost:' .. attempt, cost)
    redis.call('HINCRBYFLOAT', METRICS, 'cost_usd\n' .. model, cost)
  else
    count(usage.requests, 'unpriced_requests', model)
    redis.call('HSET', leg, 'unpriced:' .. attempt, 1)
  end
end

local function charge_as_reserved(leg, id, reserved)
  charge(leg, id, {input = reserved.input, output = reserved.output, cache_read = 0,
    cache_write = 0, requests = 1, estimated = true})
end

-- Take work from whoever has it. Requests still in flight are charged as reserved.
local function revoke(work)
  redis.call('ZREM', LEASES, work)
  redis.call('ZREM', 'council:ready:' .. get(work, 'queue'), work)
  redis.call('ZREM', 'council:since:' .. get(work, 'queue'), work)
  redis.call('HDEL', work, 'token')
  for id, reserved in pairs(reservations(work)) do charge_as_reserved(work, id, reserved) end
end

-- An attempt's patch is patch:N, with each of delta:N:1 to delta:N:(deltas:N) laid on it in turn.
local function set_patch(leg, attempt, patch)
  if patch == '' then return end
  redis.call('HSET', leg, 'patch:' .. attempt, patch)
  for i = 1, num(leg, 'deltas:' .. attempt) do redis.call('HDEL', leg, 'delta:' .. attempt .. ':' .. i) end
  redis.call('HDEL', leg, 'deltas:' .. attempt)
end

local function add_delta(leg, attempt, delta)
  local number = redis.call('HINCRBY', leg, 'deltas:' .. attempt, 1)
  redis.call('HSET', leg, 'delta:' .. attempt .. ':' .. number, delta)
end

-- Start a leg's current attempt from the conversation and patch of `from`'s attempt number `attempt`.
local function carry_over(leg, from, attempt)
  local function transcript(of, number) return get(of, 'job') .. ':transcript:' .. number .. ':' .. get(of, 'leg') end
  local own = get(leg, 'attempt')
  redis.call('COPY', transcript(from, attempt), transcript(leg, own))
  local experiments = get(from, 'experiments:' .. attempt)
  if experiments then redis.call('HSET', leg, 'experiments:' .. own, experiments) end
  set_patch(leg, own, get(from, 'patch:' .. attempt) or '')
  for i = 1, num(from, 'deltas:' .. attempt) do add_delta(leg, own, get(from, 'delta:' .. attempt .. ':' .. i)) end
  redis.call('HSET', leg, 'carried:' .. own, redis.call('LLEN', transcript(leg, own)), 'step', num(from, 'step'),
    'written_by:' .. own, get(from, 'written_by:' .. attempt) or get(from, 'model:' .. attempt))
end

-- A job's status turns final only once its last leg has stopped, so a result never changes.
local function close_if_quiet(job)
  local status = get(job, 'final_status')
  if not status or num(job, 'open_legs') > 0 then return end
  redis.call('HSET', job, 'status', status, 'ended', now())
  redis.call('ZREM', 'council:live:' .. get(job, 'pool'), get(job, 'id'))
  emit(job, 'ended', status)
  count(1, 'jobs', status)
end

local function close_leg(leg, summary)
  local job = get(leg, 'job')
  revoke(leg)
  for _, unit in ipairs(UNITS) do add(job, unit .. 'free', num(leg, unit .. 'left')) end
  add(job, 'open_legs', -1)
  redis.call('HSET', leg, 'state', 'finished', 'left', 0, 'usd_left', 0, 'summary', summary)
  emit(leg, 'finished', summary)
  count(1, 'legs', kind_of(leg), (summary:gsub('^exit 0$', 'done'):gsub('^exit .*', 'nonzero-exit')))
  local state, coordinator = unpack(redis.call('HMGET', job, 'state', 'worker'))
  if state == 'running' then
    redis.call('RPUSH', 'council:inbox:' .. coordinator, leg)
    redis.call('EXPIRE', 'council:inbox:' .. coordinator, 60)
  end
  close_if_quiet(job)
end

local function stop_leg(leg)
  local state = get(leg, 'state')
  if state == 'queued' then close_leg(leg, 'abort')
  elseif state == 'running' then redis.call('HSET', leg, 'stop', 1) end
end

local function requeue(work, why)
  emit(work, why)
  if get(work, 'stop') then return close_leg(work, 'abort') end
  revoke(work)
  enqueue(work, true)
end
