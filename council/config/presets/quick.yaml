description: Two members first, and the others only if those disagree. The arbiter only reads.
strategy: compete
params: {start: 2, judge_runs_code: false}
