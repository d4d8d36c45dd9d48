"""Real providers, with the keys of whoever runs `pytest -m hosted`. The docs say what it spends.

TEST_HOSTED_MODELS, a list with commas, replaces the default models.
"""

import os
import time

import pytest

from council import Client
from council.config.providers import connection, connection_variables
from council.config.schema import Settings
from council.errors import CouncilError
from council.records.models import ModelName
from council.records.usage import Usage
from tests.support.fleet import Fleet
from tests.support.repos import make_repo

pytestmark = [pytest.mark.hosted, pytest.mark.timeout(600)]

CHEAP_MODELS = (
    "anthropic/claude-haiku-5-5",
    "openai/gpt-6-luna",
    "google/gemini-3.8-flash",
    "openrouter/google/gemini-3.8-flash",
)
BUDGET_TOKENS = 60_000
# Taken now, since each test starts by clearing the keys from the environment.
ENVIRON = {name: value for name, value in os.environ.items() if not name.startswith("COUNCIL_")}
MODELS = list(filter(None, map(str.strip, ENVIRON.get("TEST_HOSTED_MODELS", "").split(",")))) or CHEAP_MODELS
WRONG_KEY = "wrong-key-0123456789"


def key_of(model):
    return connection(ModelName.parse(model).provider, Settings(), ENVIRON).key


@pytest.fixture(params=MODELS)
def model(request):
    try:
        key = key_of(request.param)
    except CouncilError as error:
        pytest.skip(str(error))
    if not key and request.param in CHEAP_MODELS:
        pytest.skip("Its provider has no key.")
    return request.param


def running(folder, environ):
    """A client of a fleet whose worker has these variables, and none that lead to the scripted provider."""
    with Fleet(folder / "fleet") as fleet:
        fleet.start_worker(**dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_KEY"]) | environ)
        with Client(fleet.redis.url, cwd=make_repo(folder / "repo", {"number.txt": "481516\n"})) as client:
            yield client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    yield from running(tmp_path_factory.mktemp("hosted"), ENVIRON)


@pytest.fixture(scope="module")
def locked_out(tmp_path_factory):
    names = connection_variables(Settings(), ENVIRON) & ENVIRON.keys()
    keys = [name for name in names if name.endswith(("_API_KEY", "_AUTH_TOKEN", "_TOKEN_BEDROCK"))]
    yield from running(tmp_path_factory.mktemp("locked-out"), ENVIRON | dict.fromkeys(keys, WRONG_KEY))


def submit(client, task, *models, strategy="fanout", **options):
    return client.submit(task, strategy=strategy, models=models, budget_tokens=BUDGET_TOKENS, **options)


def test_a_tool_call(model, client):
    job = client.wait(submit(client, "Read number.txt, and reply with what it holds.", model, repo="."))
    assert job.legs[0].error is None
    assert "481516" in job.answer.replace(",", "")
    assert job.usage.requests >= 2
    assert (job.usage.estimated, job.usage.unconfirmed) == (False, 0)


def test_a_bad_key_costs_nothing_and_is_not_shown(model, locked_out):
    if not key_of(model):
        pytest.skip("It signs in without a key.")
    job = locked_out.wait(submit(locked_out, "Say ok.", model))
    assert (job.legs[0].failure, job.usage) == ("provider", Usage())
    assert "HTTP 40" in job.legs[0].error
    assert WRONG_KEY not in job.model_dump_json()


def test_an_unknown_model_costs_nothing(model, client):
    job = client.wait(submit(client, "Say ok.", f"{ModelName.parse(model).plain}-nonesuch"))
    assert (job.legs[0].failure, job.usage) == ("unknown-model", Usage())


def test_a_cancelled_request_is_a_bound_and_not_a_bill(model, client):
    job_id = submit(client, "Write a story of 3,000 words about a lighthouse.", model)
    next(event for event in client.events(job_id) if event.kind == "started")
    time.sleep(3)  # Nothing announces that the request has left.
    assert client.cancel(job_id), "the reply ended before it could be cancelled"
    usage = client.wait(job_id).usage
    assert usage.spent < 3000 < usage.unconfirmed <= BUDGET_TOKENS - usage.spent


def test_a_judges_reply(model, client):
    task = "Invent a name for a bakery, and defend it in two sentences."
    job = client.wait(submit(client, task, model, model, strategy="judge", judge=model))
    arbiters = [leg for leg in job.legs if leg.kind == "arbiter"]
    assert arbiters, "the two answers were the same, so no judge was asked"
    assert [(leg.error, bool(leg.verdict)) for leg in arbiters] == [(None, True)] * len(arbiters)
