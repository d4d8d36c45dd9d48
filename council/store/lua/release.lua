-- Hand work over, without counting it as a lost worker.
-- KEYS: work
-- ARGV: token
fence(work, token)
even_when_full()
count(1, 'handovers', kind_of(work))
requeue(work, 'handed-over')
