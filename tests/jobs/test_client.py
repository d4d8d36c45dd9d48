import re
from pathlib import Path

import pytest

from council import CouncilError
from tests.support.fleet import models
from tests.support.provider import runs, says

PAGE = Path(__file__).parents[2] / "docs/reference/python.md"
ASK = {"strategy": "judge", "models": models("a", "a"), "judge": "openai/arbiter"}


def test_the_example_in_the_docs_runs(fleet, repo, monkeypatch, capsys):
    fleet.models.update(a=runs("echo right > word.txt"))
    (repo / "council.toml").write_text('members = ["openai/a", "openai/a"]\njudge = "openai/arbiter"\n')
    monkeypatch.setenv("COUNCIL_REDIS_URL", fleet.redis.url)
    monkeypatch.chdir(repo)
    [example] = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.endswith("Changed: word.txt\n")


def test_a_wait_that_times_out_leaves_the_job_running(fleet, client):
    fleet.models.update(a=says("...", breaks="stalls"))
    job_id = client.submit("Pick.", **ASK)
    with pytest.raises(TimeoutError):
        client.wait(job_id, timeout=0.1)
    assert client.cancel(job_id)
    assert (client.wait(job_id).status, client.cancel(job_id)) == ("cancelled", False)


def test_events_go_on_from_any_id_and_a_finished_job_needs_no_time(fleet, client):
    fleet.models.update(a=says("apples"))
    events = list(client.events(job_id := client.submit("Pick.", **ASK)))
    assert list(client.events(job_id, after=events[2].id)) == events[3:]
    assert list(client.events(job_id, after=events[-1].id)) == []
    assert client.wait(job_id, timeout=0).answer == "apples"


@pytest.mark.parametrize(("option", "named"), [({"modles": []}, "models"), ({"seed": "one"}, "seed")])
def test_a_bad_option_is_named(client, option, named):
    with pytest.raises(CouncilError, match=named):
        client.submit("Pick.", **ASK, **option)
