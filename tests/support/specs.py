"""Jobs and legs written straight into a store, for tests of the store itself."""

from datetime import UTC, datetime

from council.producer.producer import new_job_id
from council.records.job import JobSpec, Limits, Plan
from council.records.roster import Member

MEMBER = Member(agent="operator", prompt="Work.", model="openai/a", name="operator-1")


def job_spec(*, members=2, arbiters=1, budget=0, children=64, usd=None, deadline=None, **more):
    limits = Limits(
        budget_tokens=budget,
        budget_usd=usd,
        deadline=deadline,
        max_children=children,
        max_concurrency=8,
        max_steps=40,
        leg_minutes=30,
        verify_minutes=10,
    )
    fields = {
        "id": new_job_id(),
        "created": datetime.now(UTC),
        "origins": (),
        "pool": "test",
        "strategy": "judge",
        "task": "Choose.",
        "members": (MEMBER,) * members,
        "limits": limits,
        "plan": Plan(
            members=members, arbiters=arbiters, arbiter_tokens=10**9 * arbiters, arbiter_usd=arbiters
        ),
        "seed": 1,
    }
    return JobSpec(**fields | more)
