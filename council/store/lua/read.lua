-- Run a command that only reads, but fail if what it would read may be out of date.
-- `latest` is the stamp of the worker's last write.
-- KEYS: key
-- ARGV: worker, latest, command, ...arguments
require_caught_up(worker, latest)
return redis.call(command, key, unpack(arguments))
