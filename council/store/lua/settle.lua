-- Replace a reservation by what the request used.
-- KEYS: leg. ARGV: token, request id, usage as JSON, its cost in nanodollars or ''.
-- What a lost write paid for is owed, whoever has the leg now.
if not redoing then fence(KEYS[1], ARGV[1]) end
even_when_full()
charge(KEYS[1], ARGV[2], cjson.decode(ARGV[3]), tonumber(ARGV[4]))
