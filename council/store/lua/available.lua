-- The tokens and the nanodollars that a leg could still spend, each nothing if the job has no such budget.
-- KEYS: leg.
return {available(KEYS[1], TOKENS) or false, available(KEYS[1], USD) or false}
