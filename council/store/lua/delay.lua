-- Show why a leg is waiting. KEYS: leg. ARGV: token, text.
fence(KEYS[1], ARGV[1])
emit(KEYS[1], 'delayed', ARGV[2])
