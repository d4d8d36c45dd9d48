-- Shared by every script: how the fleet catches up after Redis has lost writes. `write_log.py` explains.
--
--   council:server     string  the run id of the server that the workers last wrote to
--   council:written    zset    for each worker, the stamp of its last write: microseconds, never repeated
--   council:present    zset    workers by when they last checked in
--   council:awaited    zset    workers that have yet to say what was lost, by when the wait for each ends
--   council:redo       zset    the lost writes, by stamp
--   council:inherited  zset    the leases as this server found them

local WRITTEN, PRESENT, AWAITED = 'council:written', 'council:present', 'council:awaited'
local REDO, INHERITED = 'council:redo', 'council:inherited'
local AWAIT_MS, AWAIT_UNKNOWN_MS, REMEMBER_MS = 6000, 1500, 7 * 24 * 3600 * 1000

-- The stamp of the write that is being done again; nil for a new one.
local redoing = nil

local function forgotten_before() return (now() - REMEMBER_MS) * 1000 end

-- Redis has every write of this worker's up to this stamp, and none after it.
local function last_kept(worker)
  return math.max(tonumber(redis.call('ZSCORE', WRITTEN, worker)) or 0, forgotten_before())
end

local function is_awaiting() return redis.call('ZCOUNT', AWAITED, now(), '+inf') > 0 end

local function await_workers()
  even_when_full()
  redis.call('ZUNIONSTORE', INHERITED, 1, LEASES)
  redis.call('PEXPIRE', INHERITED, REMEMBER_MS)
  redis.call('DEL', AWAITED)
  for _, worker in ipairs(redis.call('ZRANGE', PRESENT, 0, -1)) do
    redis.call('ZADD', AWAITED, now() + AWAIT_MS, worker)
    -- Stands for workers whose very arrival was lost.
    redis.call('ZADD', AWAITED, now() + AWAIT_UNKNOWN_MS, '')
  end
end

-- A restart or a failover may have lost writes. Without the right to INFO, only their owners can tell.
local function notice_new_server()
  local info = redis.pcall('INFO', 'server')
  local id = type(info) == 'string' and info:match('run_id:(%x+)')
  if id and id ~= redis.call('GET', 'council:server') then
    await_workers()
    redis.call('SET', 'council:server', id)
  end
end

-- Whether Redis may lack writes that a worker can still make good. `latest` stamps the caller's last.
local function is_catching_up(worker, latest)
  notice_new_server()
  return last_kept(worker) < tonumber(latest) or is_awaiting() or redis.call('EXISTS', REDO) == 1
end

local function require_caught_up(worker, latest)
  if is_catching_up(worker, latest) then error('CATCHINGUP') end
end
