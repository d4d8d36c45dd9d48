"""What the server refuses."""

import base64
import os
import sys

import httpx2
import pytest

from council.errors import CouncilError
from council.service.guard import MAX_BODY_BYTES, MAX_SUBMISSION_BYTES
from council.service.server import take_token
from tests.support.fleet import compete, models
from tests.support.provider import prefers, runs, says
from tests.support.repos import make_repo

ASK = {"task": "Pick.", "strategy": "judge", "models": models("a", "b"), "judge": "openai/arbiter"}


def refused(response):
    assert response.headers["content-security-policy"].startswith("default-src 'none'")
    assert response.headers["x-content-type-options"] == "nosniff"
    assert response.json()["error"]
    return response.status_code


def test_every_route_needs_the_token(service):
    paths = service.http.get("/api/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths if path.startswith("/api") for method in paths[path]]
    with httpx2.Client(base_url=service.url, trust_env=False) as stranger:
        for method, path in [*routes, ("GET", "/api/openapi.json"), ("GET", "/metrics"), ("GET", "/docs")]:
            assert refused(stranger.request(method, path)) == 401
        for wrong in ("Bearer", f"Bearer {service.token[:-1]}", f"Basic {service.token}", b"Bearer \xe9"):
            assert refused(stranger.get("/api/jobs", headers={"Authorization": wrong})) == 401
        assert refused(stranger.get("/api/jobs", params={"token": service.token})) == 401
        assert {stranger.get(path).status_code for path in ("/", "/healthz", "/readyz")} == {200}
        assert refused(stranger.get("/static/%2e%2e/guard.py")) == 404
    assert service.token not in service.log


def test_only_its_own_hosts_and_origins_are_answered(service):
    def status(**headers):
        return service.http.get("/api/workers", headers=headers).status_code

    for host in ("elsewhere.test", "localhost.elsewhere.test", "localhost:1@elsewhere.test", ""):
        assert status(Host=host) == 421
    for origin in ("https://elsewhere.test", "null", "http://127.0.0.1:1", "https://council.test:1"):
        assert status(Origin=origin) == 403
    assert status(Origin=service.url) == status(Host="localhost:9") == status(Host="[::1]") == 200
    assert status(Host="council.test") == status(Origin="https://council.test") == 200


def test_bad_requests_get_json_and_the_right_status(service, fleet):
    def post(content):
        headers = {"Content-Type": "application/json"}
        return refused(service.http.post("/api/jobs", content=content, headers=headers))

    large = b" " * (MAX_SUBMISSION_BYTES + 1)
    assert refused(service.http.post("/api/jobs/none/replay", content=large[: MAX_BODY_BYTES + 1])) == 413
    assert post(large) == post(iter([large[:10], large[10:]])) == 413
    assert post(b"{") == post(b"[]") == post(b'{"task": "a", "colour": 1}') == post(b'{"task": 1}') == 422
    for content in (b"[" * 100_000, b"\xff", rb'{"task": "\ud800"}', rb'{"task": "a", "repo": "\u0000"}'):
        assert post(content) in (400, 422)
    for option in ({"strategy": "none"}, {"budget_tokens": -1}, {"models": ["a"]}, {"params": {"a": 1}}):
        assert refused(service.http.post("/api/jobs", json=ASK | option)) == 400
    for option in ({"repo": "a" * 400}, {"repo": "~no-such-user"}, {"repo": ".", "ref": "\0"}):
        assert refused(service.http.post("/api/jobs", json=ASK | option)) in (400, 422)
    for path in ("/api/jobs/none", "/api/jobs/none/events", "/api/none"):
        assert refused(service.http.get(path)) == 404
    for path in ("/api/jobs?limit=0", "/api/jobs?limit=9999", "/api/jobs?before=x"):
        assert refused(service.http.get(path)) == 422
    assert refused(service.http.delete("/api/jobs")) == 405
    assert not fleet.provider.requests


def test_nothing_outside_the_roots_gets_into_a_job(service, fleet, client, repo, tmp_path):
    inside = make_repo(service.root / "inside", {".gitignore": "linked.txt\n"})
    (inside / "linked.txt").symlink_to(repo / "word.txt")
    (service.root / "link").symlink_to(repo)
    sibling = make_repo(service.root.with_name("root-too"), {"a": "a"})
    (file := tmp_path / "outside.json").write_text('{"type": "object"}')
    fleet.models.update(a=runs("echo right > word.txt"), arbiter=prefers("right"))
    elsewhere = client.wait(compete(client, "a", "a"), timeout=60).id
    fleet.provider.requests.clear()

    for options in (
        *({"repo": str(folder)} for folder in (repo, sibling, "link", "../root-too", "~", tmp_path / "none")),
        *({"files": [str(path)]} for path in (file, "inside/linked.txt", "inside/.git/config", "/dev/stdin")),
        {"teams_file": str(file)},
        {"teams_file": "inside/.git/config"},
        {"strategy": str(file)},
        {"strategy": "flow", "flow": str(file)},
        {"params": {"outputContract": str(file)}},
        {"params": {"judge": {"agent": "reviewer", "contract": str(file)}}},
        {"models": ["openai/a", f"local/{tmp_path}"]},
        {"main": f"local/{tmp_path}"},
        {"strategy": "compete", "start_from": elsewhere, "repo": "inside"},
        {"repo": "inside", "env": ["HOME"]},
        {"repo": "inside", "copy": ["linked.txt"]},
    ):
        response = service.http.post("/api/jobs", json=ASK | options)
        assert refused(response) == 403, (options, response.text)

    (service.root / "leaky.yaml").write_text(f"pair: [{{agent: advisor, contract: {file}}}, advisor]")
    response = service.http.post("/api/jobs", json=ASK | {"teams_file": "leaky.yaml", "team": "pair"})
    assert "outside this server's roots" in response.json()["error"]
    assert not fleet.provider.requests


def test_files_come_from_the_roots_or_with_the_request_and_never_from_stdin(service, fleet, client):
    fleet.models.update(a=says("apples"), b=says("pears"), arbiter=prefers("pears"))
    (service.root / "server.log").write_text("disk quota exceeded\n")
    os.mkfifo(service.root / "pipe")
    for file, cause in (("-", "stdin"), ("pipe", "regular"), ({"name": "a", "content": "a!"}, "base64")):
        response = service.http.post("/api/jobs", json=ASK | {"files": [file]})
        assert (refused(response), cause in response.json()["error"]) == (400, True)

    upload = {"name": "../notes.txt", "content": base64.b64encode(b"exit status 122").decode()}
    body, once = ASK | {"files": ["server.log", upload]}, {"Idempotency-Key": "with-files"}
    job = service.http.post("/api/jobs", json=body, headers=once).json()
    assert [each["name"] for each in job["attachments"]] == ["server.log", "notes.txt"]
    assert client.wait(job["id"]).answer == "pears"
    assert all("quota" in each.text and "status 122" in each.text for each in fleet.provider.requests)


def test_the_token_is_long_and_leaves_the_environment(monkeypatch):
    assert take_token() != take_token()
    monkeypatch.setenv("COUNCIL_TOKEN", "a-long-enough-test-token\n")
    assert take_token() == ("a-long-enough-test-token", False)
    assert "COUNCIL_TOKEN" not in os.environ
    monkeypatch.setenv("COUNCIL_TOKEN", "short")
    with pytest.raises(CouncilError, match="at least 16"):
        take_token()


def test_without_the_extra_the_command_names_it(monkeypatch):
    from council.cli.commands.serve import serve

    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "council.service.server")
    monkeypatch.delattr("council.service.server")
    with pytest.raises(CouncilError, match=r"council\[serve\]"):
        serve()
