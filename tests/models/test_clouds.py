"""Each cloud through its real SDK. Every login is a dummy, and every address is on loopback."""

import base64
import json
import os
import struct
import subprocess
import time
import zlib

import pytest

from council.records.roster import ModelFacts
from council.records.transcript import Step
from tests.support import wires
from tests.support.blobs import MemoryBlobs
from tests.support.files import attached, image, pdf, times_sent
from tests.support.provider import Reply, Request
from tests.support.routes import Answer, Routes
from workers.errors import AttemptFailed
from workers.models.interface import ToolSpec

pytestmark = pytest.mark.anyio

ASK = [Step(role="system", text="Be brief."), Step(role="user", text="Hello?")]
BASH = ToolSpec("bash", "Run it.", {"type": "object", "properties": {"command": {"type": "string"}}})
CALL = Reply(calls=[("bash", {"command": "ls"})])
AWS_SECRET = "dummy-aws-secret"
ASKING = "stream|responses"

# Where each model is asked, and how the request's login begins.
MODELS = {
    "azure/gpt-6.1-sol": ("/openai/v1/responses", "Bearer dummy-azure-key"),
    "bedrock/us.anthropic.claude-sonnet-5-5": (
        "/model/us.anthropic.claude-sonnet-5-5/invoke-with-response-stream",
        "AWS4-HMAC-SHA256 Credential=DUMMYID/",
    ),
    "bedrock/us.amazon.nova-pro-v1:0": (
        "/model/us.amazon.nova-pro-v1:0/converse-stream",
        "AWS4-HMAC-SHA256 Credential=DUMMYID/",
    ),
    "vertex/claude-sonnet-5-5": (
        "/v1/projects/shop/locations/global/publishers/anthropic/models/claude-sonnet-5-5:streamRawPredict",
        "Bearer signed-in",
    ),
    "vertex/gemini-3.1-pro-preview": (
        "/v1beta1/projects/shop/locations/global/publishers/google/models/gemini-3.1-pro-preview:stream",
        "Bearer signed-in",
    ),
}


def events(request, path):
    return wires.events(Request(path, {}, request.body | {"model": "m"}), CALL)


def server_sent(path):
    def answer(request):
        text = "".join(map(wires.server_sent, events(request, path)))
        return Answer(text.encode(), headers={"content-type": "text/event-stream"})

    return answer


def aws_stream(named_events):
    def frame(kind, payload):
        fields = {":event-type": kind, ":message-type": "event", ":content-type": "application/json"}
        head = "".join(f"{chr(len(k))}{k}\x07\x00{chr(len(v))}{v}" for k, v in fields.items()).encode()
        body = json.dumps(payload).encode()
        lengths = struct.pack(">II", 16 + len(head) + len(body), len(head))
        message = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + body
        return message + struct.pack(">I", zlib.crc32(message))

    frames = b"".join(frame(*event) for event in named_events)
    return Answer(frames, headers={"content-type": "application/vnd.amazon.eventstream"})


def claude_on_bedrock(request):
    encoded = (
        base64.b64encode(json.dumps(event).encode()).decode() for event in events(request, "/messages")
    )
    return aws_stream(("chunk", {"bytes": each}) for each in encoded)


def converse(request):
    at = {"contentBlockIndex": 0}
    stream = {
        "messageStart": {"role": "assistant"},
        "contentBlockStart": at | {"start": {"toolUse": {"toolUseId": "t1", "name": "bash"}}},
        "contentBlockDelta": at | {"delta": {"toolUse": {"input": '{"command": "ls"}'}}},
        "contentBlockStop": at,
        "messageStop": {"stopReason": "tool_use"},
        "metadata": {"usage": {"inputTokens": 50, "outputTokens": 10, "totalTokens": 60}},
    }
    return aws_stream(stream.items())


def token(request):
    times = {"expires_in": 3600, "expires_on": int(time.time()) + 3600}
    return Answer({"access_token": "signed-in", "token_type": "Bearer", **times})


@pytest.fixture(autouse=True)
def cloud(environ, monkeypatch, tmp_path):
    """The SDKs read the process's own variables, so those are set too."""
    with Routes() as cloud:
        cloud.routes = {
            "/token": token,
            "/responses": server_sent("/responses"),
            "streamRawPredict": server_sent("/messages"),
            "streamGenerateContent": server_sent("streamGenerateContent"),
            "invoke-with-response-stream": claude_on_bedrock,
            "converse-stream": converse,
        }
        (tmp_path / "subject").write_text("dummy")
        login = {
            "type": "external_account",
            "audience": "dummy",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{cloud.origin}/token",
            "credential_source": {"file": str(tmp_path / "subject")},
        }
        (tmp_path / "google.json").write_text(json.dumps(login))
        environ |= {
            "HOME": str(tmp_path),
            "AWS_REGION": "eu-west-1",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": cloud.origin,
            "AWS_ACCESS_KEY_ID": "DUMMYID",
            "AWS_SECRET_ACCESS_KEY": AWS_SECRET,
            "AWS_BEARER_TOKEN_BEDROCK": "",
            "AWS_EC2_METADATA_DISABLED": "true",
            "BOTO_CONFIG": os.devnull,
            "GOOGLE_CLOUD_PROJECT": "shop",
            "GOOGLE_VERTEX_BASE_URL": cloud.origin,
            "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "google.json"),
            "AZURE_OPENAI_ENDPOINT": f"{cloud.origin}/",
            "AZURE_OPENAI_API_KEY": "dummy-azure-key",
            "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
            "IDENTITY_ENDPOINT": f"{cloud.origin}/token",
            "IDENTITY_HEADER": "dummy-header",
        }
        for name, value in environ.items():
            monkeypatch.setenv(name, value)
        yield cloud


@pytest.mark.parametrize("name", MODELS)
async def test_a_tool_call_is_signed_priced_and_answered(cloud, open_model, ledger, name):
    model = await open_model(name)
    step = await model.reply(ASK, [BASH])
    await model.reply([*ASK, step, Step(role="tool", text="a.txt", calls=step.calls)], [BASH])

    first, second = cloud.to(ASKING)
    path, login = MODELS[name]
    assert (first.path[: len(path)], first.headers["authorization"][: len(login)]) == (path, login)
    assert "x-goog-api-key" not in first.headers
    assert json.loads(step.calls[0].arguments) == {"command": "ls"}
    assert "a.txt" in json.dumps(second.body)
    assert (ledger.total.output, ledger.total.estimated) == (20, False)
    assert ledger.total.cost_usd > 0
    assert model.context >= 300_000


@pytest.mark.parametrize("name", MODELS)
async def test_no_sdk_retries_and_no_secret_is_echoed(cloud, catalog, open_model, ledger, name):
    statuses = iter([503, 403])
    said = {"message": f"No, {AWS_SECRET}."}
    cloud.routes = {"/token": token, "": lambda request: Answer(said | {"error": said}, next(statuses))}
    with pytest.raises(AttemptFailed, match=r"HTTP 403.*No, \*\*\*"):
        await (await open_model(name)).reply(ASK)
    assert (len(cloud.to(ASKING)), len(ledger.reserved), ledger.total.spent) == (2, 2, 0)


@pytest.fixture
def pem(tmp_path):
    pem = tmp_path / "bedrock.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=bedrock -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *options.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True
    )
    return pem


@pytest.mark.parametrize("name", [name for name in MODELS if name.startswith("bedrock")])
async def test_bedrock_takes_an_api_key(cloud, environ, monkeypatch, pem, open_model, name):
    """botocore sends one only over TLS."""
    with Routes(pem) as secure:
        secure.routes = cloud.routes
        environ |= {
            "AWS_BEARER_TOKEN_BEDROCK": "dummy-key",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": secure.origin,
        }
        for variable, value in (environ | {"AWS_CA_BUNDLE": str(pem), "SSL_CERT_FILE": str(pem)}).items():
            monkeypatch.setenv(variable, value)
        await (await open_model(name)).reply(ASK, [BASH])
    assert secure.requests[0].key == "dummy-key"


async def test_botocores_request_costs_nothing_until_it_leaves(cloud, environ, catalog, ledger):
    """It will not send a key without TLS. A stream that is empty has left, and may be billed."""
    name, facts = "bedrock/us.amazon.nova-pro-v1:0", ModelFacts()
    cloud.routes["converse-stream"] = lambda request: aws_stream([])
    for key, is_charged in (("dummy-key", False), ("", True)):
        environ["AWS_BEARER_TOKEN_BEDROCK"] = key
        with pytest.raises(AttemptFailed):
            await (await catalog(patience_seconds=0.1).open(name, facts, ledger)).reply(ASK)
        assert bool(cloud.requests) == bool(ledger.total.spent) == is_charged


async def test_azure_signs_in_where_there_is_no_key(cloud, environ, open_model):
    del environ["AZURE_OPENAI_API_KEY"]
    await (await open_model("azure/our-deployment:low")).reply(ASK, [BASH])
    [request] = cloud.to(ASKING)
    assert (request.key, request.body["reasoning"]) == ("signed-in", {"effort": "low"})
    assert (request.body["store"], request.body["include"]) == (False, ["reasoning.encrypted_content"])


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("bedrock/m", "aws sso login"), ("vertex/m", "gcloud auth"), ("azure/m", "az login")],
)
async def test_a_failed_login_names_its_remedy(cloud, environ, monkeypatch, catalog, name, remedy):
    cloud.routes["/token"] = lambda request: Answer({"error": "invalid_grant"}, 400)
    del environ["AZURE_OPENAI_API_KEY"]
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert remedy in await catalog().check(name)


async def test_warming_up_asks_no_cloud(cloud, environ, catalog):
    del environ["AZURE_OPENAI_API_KEY"]
    catalog().warm_up(MODELS)
    assert cloud.requests == []
    await catalog().check("vertex/claude-sonnet-5-5")
    assert [request.path for request in cloud.requests] == ["/token"]


@pytest.mark.parametrize("name", MODELS)
async def test_each_cloud_is_sent_images_and_pdfs(cloud, catalog, ledger, name):
    files = {"a.png": image(), "b.pdf": pdf("Hello")}
    media = dict(zip(attached(MemoryBlobs(), *files.items()), files.values(), strict=True))
    model = await catalog().open(name, ModelFacts(), ledger, media=media)
    await model.reply([Step(role="user", text="What are these?", media=tuple(media))], [BASH])
    [request] = cloud.to(ASKING)
    assert [times_sent(each, request) for each in files.values()] == [1, 1]
