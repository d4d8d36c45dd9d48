-- Hand work over, without counting it as a lost worker.
-- KEYS: work. ARGV: token.
fence(KEYS[1], ARGV[1])
even_when_full()
count(1, 'handovers', kind_of(KEYS[1]))
requeue(KEYS[1], 'handed-over')
