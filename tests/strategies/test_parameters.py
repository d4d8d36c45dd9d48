import pytest

from council.errors import CouncilError
from tests.support.fleet import models
from tests.support.provider import says
from tests.support.voting import votes

TEAM = """
duo:
  - {agent: operator, model: openai/a, role: Draft., tools: [read]}
  - {agent: reviewer, model: openai/b, role: Nitpick., tools: [grep]}
"""


@pytest.fixture
def spec_of(fleet, client, repo):
    (repo / "teams.yaml").write_text(TEAM)

    def spec_of(strategy, params, **options):
        job = client.submit("Task.", strategy=strategy, team="duo", params=params, dry_run=True, **options)
        return fleet.store.jobs.spec(job)

    return spec_of


@pytest.mark.parametrize(
    ("strategy", "params", "expected"),
    [
        ("critic-loop", {"critic": "reviewer"}, ("reviewer", "openai/b", "Nitpick.")),
        ("critic-loop", {"critic": "verifier"}, ("verifier", "openai/b", "Nitpick.")),
        ("critic-loop", {"critic": "openai/c"}, ("reviewer", "openai/c", "Nitpick.")),
        ("critic-loop", {"generator": {"agent": "operator", "role": "Go."}}, ("operator", "openai/a", "Go.")),
        ("synthesize", {"synthesizer": "reviewer"}, ("reviewer", "openai/b", None)),
    ],
)
def test_a_named_member_inherits_what_it_does_not_say(spec_of, strategy, params, expected):
    [member] = spec_of(strategy, params).others
    assert (member.agent, member.model, member.role) == expected


def test_a_named_member_keeps_its_seats_tools(spec_of):
    assert spec_of("critic-loop", {"critic": "reviewer"}).others[0].tools == ("grep",)


def test_an_arbiter_inherits_nothing_from_a_competitor(spec_of):
    [judge] = spec_of("judge", {"judge": "reviewer"}, judge="openai/j").judges
    assert (judge.agent, judge.model, judge.role) == ("reviewer", "openai/j", None)


@pytest.mark.parametrize(
    ("strategy", "params", "message"),
    [
        *(
            (name, {"peers": True}, "peers")
            for name in ("magi", "council-rounds", "fanout", "judge", "compete")
        ),
        ("magi", {"aggregate": "most"}, "aggregate"),
        ("debate", {"rounds": 0}, "rounds"),
        ("debate", ["rounds=2"], "params should be a dict"),
        ("debate", {"round": 2}, "rounds"),
        ("council-rounds", {"bestOf": 3}, "best_of"),
        ("council-rounds", {"bestOf": 1, "best_of": 2}, "twice"),
        ("critic-loop", {"critic": {}}, "needs an agent"),
        ("critic-loop", {"critic": ["reviewer"]}, "critic"),
        ("critic-loop", {"critic": "nobody"}, "nobody"),
        ("critic-loop", {"critic": {"agent": "reviewer", "modle": "openai/b"}}, "modle"),
    ],
)
def test_bad_parameters_are_refused_at_submission(client, strategy, params, message):
    with pytest.raises(CouncilError, match=message):
        client.submit("Task.", strategy=strategy, models=models("a", "b"), params=params)


def test_members_beyond_a_strategys_seats_are_named(run):
    job = run("critic-loop", a=says("Draft."), b=votes("ok", stance="approve"), c=says("Idle."))
    assert job.status == "done"
    assert "no work for advisor-3" in job.warnings[0]
