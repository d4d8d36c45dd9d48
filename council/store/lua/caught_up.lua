-- Fail if what a worker would read now may be out of date.
-- `latest` is the stamp of its last write.
-- ARGV: worker, latest
require_caught_up(worker, latest)
