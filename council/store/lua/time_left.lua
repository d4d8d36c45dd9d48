-- The ms until a job's deadline; nothing if it has none.
-- KEYS: job
return time_left(job)
