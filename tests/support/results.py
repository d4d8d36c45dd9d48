"""Finished jobs built without a fleet, for whatever only presents them."""

from datetime import UTC, datetime

from council.records.ballot import CrossTest, Evidence, Judgment, Verdict
from council.records.job import Limits
from council.records.phase import Phase
from council.records.project import CommandResult, FileChange, Patch
from council.records.result import Attempt, Job, Leg
from council.records.tasks import Review, TaskResult
from council.records.usage import Usage
from council.records.vote import Position, Vote


def job_saying(text, members=2):
    """With `text` wherever a model, a repository or a user has a say."""
    patch = Patch(text=f"diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n--- old\n+{text}\n")
    evidence = Evidence(
        verified=False,
        result=CommandResult(exit_code=1, output=text),
        notes=(text,),
        cross_tests=(CrossTest(author=text, passed=1, total=2),),
    )
    attempts = (Attempt(model=text, failure="agent", error=text),)
    offer = {"text": text, "patch": patch, "files": (FileChange(path=text, status="added"),), "role": text}
    legs = [Leg(id=f"{text}{n}", evidence=evidence, attempts=attempts, **offer) for n in range(members)]
    judgment = Judgment(order=(text,), winner=text, reason=text)
    legs.append(
        Leg(id="a", kind="arbiter", verdict=Verdict(finalists=(), reason=text, judgments=(judgment,)))
    )
    vote = Vote(outcome="tie", tally={text: 1}, positions=(Position(leg=text, vote=text, result=text),))
    reviews = (Review(leg=text, verdict="fail", notes=text),)
    return Job(
        **{"id": "j", "created": datetime.now(UTC), "strategy": text, "task": text, "status": "done"},
        **{"tokens": 0, "usage": Usage(), "children": 1, "seed": 1, "legs": legs, "commands": ()},
        **{"reason": text, "answer": text, "patch": patch, "winner": legs[0].id, "decided_by": "judge"},
        limits=Limits.model_construct(budget_tokens=0, max_children=9),
        warnings=(text,),
        vote=vote,
        phases=(Phase(id=text, place=0, strategy=text, reason=text, answer=text, vote=vote),),
        tasks=(TaskResult(id=text, title=text, place=0, reason=text, reviews=reviews),),
    )
