"""Ranking candidates by how they agree with each other and with each other's tests.

Candidates that are right behave alike, while those that are wrong go wrong in many ways. So each
candidate is backed by every other, as far as the two behave alike and that one passes the tests.
This is SRank's rule (To et al., 2024), with failure messages standing in for return values.
"""

from collections import Counter
from collections.abc import Sequence

PASSED = "passed"
Behaviour = str | None
"""PASSED, a failure that says what was returned, or None for a crash: two crashes agree on nothing."""


def support(rows: Sequence[Sequence[Behaviour]]) -> list[float]:
    """From 0 to 1 for each candidate, given its behaviour on each test. Repeat rows and tests that repeat."""
    columns = list(zip(*rows, strict=True))
    if not columns:
        return [0.0] * len(rows)
    credit = [row.count(PASSED) for row in rows]
    totals = [0] * len(rows)
    for column in columns:
        backing: Counter[Behaviour] = Counter()
        for behaviour, weight in zip(column, credit, strict=True):
            backing[behaviour] += 0 if behaviour is None else weight
        totals = [total + backing[behaviour] for total, behaviour in zip(totals, column, strict=True)]
    return [total / (len(rows) * len(columns) ** 2) for total in totals]
