# The built-in teams. A team of the same name in your own teams.yaml takes its place.
# None pins a model: they take the ones you give with -m or as `members` in council.toml.

build:
  - operator
  - operator

review:
  - agent: reviewer
    role: Look for security holes, such as untrusted input reaching a command, query or path, missing permission checks, and exposed secrets.
  - agent: reviewer
    role: Look for wasted time and memory, such as work that grows faster than its input, calls repeated in a loop, and anything without a bound.
  - agent: reviewer
    role: Look for wrong behaviour and the tests that would miss it, such as edge cases, failure paths, and assertions that cannot fail.

# For the magi, council-rounds and debate strategies: three voters who weigh different things.
magi: [pioneer, skeptic, steward]

# For critic-loop: one makes the change, and the other runs the checks.
repair: [operator, verifier]

# For map: one splits the task into items, and the other does each.
swarm: [scout, operator]
