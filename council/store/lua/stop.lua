-- Stop a leg. It keeps its work so far.
-- KEYS: job, leg. ARGV: the job's token.
fence(KEYS[1], ARGV[1])
stop_leg(KEYS[2])
