-- Replace a reservation by what the request used: `usage` as JSON, and `usd` in nanodollars or ''.
-- What a lost write paid for is owed, whoever has the leg now.
-- KEYS: leg
-- ARGV: token, id, usage, usd
if not redoing then fence(leg, token) end
even_when_full()
charge(leg, id, cjson.decode(usage), tonumber(usd))
