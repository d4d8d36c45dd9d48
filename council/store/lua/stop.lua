-- Stop a leg. It keeps its work so far.
-- KEYS: job, leg
-- ARGV: token
fence(job, token)
stop_leg(leg)
