"""What the proxy does for particular providers."""

import json

from council import Client
from tests.support.fleet import KEY
from tests.support.ollama import Ollama
from tests.support.provider import says

AGENT = """
long='{"stream": true, "messages": [{"role": "user", "content": "'"$(seq -s, 6000)"'"}]}'
curl -s "$OPENAI_BASE_URL/messages" -H "x-api-key: $OPENAI_API_KEY" -d "$long" > /dev/null
echo Done.
"""


def test_a_gateway_gets_its_token_and_ollama_no_prompt_that_it_would_cut(own_fleet, repo):
    fleet, home = own_fleet, own_fleet.folder / "home"
    home.mkdir()
    (home / "council.toml").write_text(f"[harnesses.wordy]\ncommand = {json.dumps(['sh', '-c', AGENT])}\n")
    fleet.models["claude"] = says("Hi.")
    with Ollama() as ollama, Client(fleet.redis.url, cwd=repo) as client:
        gateway = {"ANTHROPIC_BASE_URL": fleet.provider.origin, "ANTHROPIC_AUTH_TOKEN": KEY}
        fleet.start_worker(home=home, OLLAMA_HOST=ollama.origin, **gateway)
        members = ["wordy:anthropic/claude", "wordy:ollama/coder"]
        job = client.wait(client.submit("Hello?", strategy="fanout", models=members, repo=repo))
    assert fleet.provider.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert [leg.failure for leg in job.legs] == [None, "agent"]
    assert "OLLAMA_CONTEXT_LENGTH=32768" in job.legs[1].error
    assert ollama.to("/v1/messages") == []
