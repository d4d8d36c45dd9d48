-- Fail if what a worker would read now may be out of date.
-- ARGV: worker id, the stamp of its last write.
require_caught_up(ARGV[1], ARGV[2])
