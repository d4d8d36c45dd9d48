-- Show why a leg is waiting.
-- KEYS: leg
-- ARGV: token, text
fence(leg, token)
emit(leg, 'delayed', text)
