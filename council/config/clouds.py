"""Azure, Bedrock and Vertex, from each cloud's usual variables. Nothing here looks for a login."""

import re
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import urlsplit

from council.config.connections import ProviderAccess, first_set, read_key, read_url
from council.errors import CouncilError

_AZURE_ENDPOINT = ("AZURE_OPENAI_ENDPOINT",)
_AZURE_KEY = ("AZURE_OPENAI_API_KEY",)
_AWS_REGION = ("AWS_REGION", "AWS_DEFAULT_REGION")
_BEDROCK_KEY = ("AWS_BEARER_TOKEN_BEDROCK",)
_BEDROCK_URL = ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL")
_GOOGLE_PROJECT = ("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")
_GOOGLE_REGION = ("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION")
_VERTEX_URL = ("GOOGLE_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL")


class Cloud(NamedTuple):
    """How to reach one cloud, and every variable that has a say in it."""

    connect: Callable[[Mapping[str, str]], ProviderAccess]
    secrets: tuple[str, ...]
    others: tuple[str, ...]


def _azure(environ: Mapping[str, str]) -> ProviderAccess:
    if not (url := read_url(_AZURE_ENDPOINT, environ)):
        raise CouncilError(
            "azure models need your resource's address. Set AZURE_OPENAI_ENDPOINT, "
            "such as https://NAME.openai.azure.com."
        )
    if not (key := read_key(_AZURE_KEY, environ)) and not _is_installed("azure.identity"):
        raise CouncilError(
            "azure models need a key. Set AZURE_OPENAI_API_KEY, or to sign in with Entra ID, "
            f"add the extra council[azure]. {_how_to_install('azure')}"
        )
    if not urlsplit(url).path.endswith("/v1"):
        # The portal also shows the address of one deployment, with a dated version of the API.
        url = re.sub(r"(?<!/)/openai(/.*|\?.*)?$", "", url) + "/openai/v1"
    return ProviderAccess("azure", url, key)


def _bedrock(environ: Mapping[str, str]) -> ProviderAccess:
    if not (region := _read_name(_AWS_REGION, environ, "us-east-1")):
        raise CouncilError("bedrock models need a region. Set AWS_REGION, such as us-east-1.")
    _require_extra("bedrock", "boto3")
    key = read_key(_BEDROCK_KEY, environ)
    return ProviderAccess("bedrock", read_url(_BEDROCK_URL, environ), key, region=region)


def _vertex(environ: Mapping[str, str]) -> ProviderAccess:
    if not (project := _read_name(_GOOGLE_PROJECT, environ, "my-project-123")):
        raise CouncilError("vertex models need a project. Set GOOGLE_CLOUD_PROJECT to its id.")
    _require_extra("vertex", "google.auth")
    url, region = read_url(_VERTEX_URL, environ), _read_name(_GOOGLE_REGION, environ, "us-east5")
    return ProviderAccess(
        "vertex", url and url.removesuffix("/v1"), region=region or "global", project=project
    )


CLOUDS = {
    "azure": Cloud(
        _azure,
        secrets=(*_AZURE_KEY, "AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "IDENTITY_HEADER"),
        others=(*_AZURE_ENDPOINT, "AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_TOKEN_CREDENTIALS"),
    ),
    "bedrock": Cloud(
        _bedrock,
        secrets=(
            *_BEDROCK_KEY,
            *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
            "AWS_CONTAINER_AUTHORIZATION_TOKEN",
        ),
        others=(
            *(*_AWS_REGION, *_BEDROCK_URL),
            *("AWS_PROFILE", "AWS_ROLE_ARN", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"),
        ),
    ),
    "vertex": Cloud(
        _vertex,
        secrets=("GOOGLE_APPLICATION_CREDENTIALS",),
        others=(*_GOOGLE_PROJECT, *_GOOGLE_REGION, *_VERTEX_URL, "CLOUDSDK_CONFIG"),
    ),
}


def _read_name(names: tuple[str, ...], environ: Mapping[str, str], example: str) -> str | None:
    """A region or a project, which becomes part of an address."""
    if not (name := first_set(names, environ)):
        return None
    if not re.fullmatch(r"[A-Za-z0-9][\w.:-]*", value := environ[name].strip(), re.ASCII):
        raise CouncilError(f"{name} should be a name such as {example}.")
    return value


def _require_extra(extra: str, module: str) -> None:
    if not _is_installed(module):
        raise CouncilError(f"{extra} models need the extra council[{extra}]. {_how_to_install(extra)}")


def _how_to_install(extra: str) -> str:
    return f"In council's source folder, run `uv tool install '.[{extra}]'`, naming any other extras too."


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:  # Its parent is missing too.
        return False
