"""Signing in to a cloud through its own library's chain of credentials, which may use the network."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from council.config.connections import ProviderAccess
from council.errors import CouncilError

_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"
_SAID_LENGTH = 300


def sign_in(reach: ProviderAccess) -> object:
    """What the cloud's SDK takes as credentials, or None for any other provider. Blocks.

    It is tried here, so that a missing login fails with its remedy and before anything is reserved.
    """
    if reach.kind not in _LOGINS:
        return None
    login, remedy = _LOGINS[reach.kind]
    try:
        return login(reach)
    except Exception as error:  # Each source of credentials fails in its own way.
        raise CouncilError(f"could not sign in. {remedy} ({_said(error)})") from None


def _aws_session(reach: ProviderAccess) -> object:
    import boto3

    if reach.key:  # botocore reads the token itself, but would search for other credentials as well.
        return boto3.Session("unused", "unused", region_name=reach.region)
    session = boto3.Session(region_name=reach.region)
    if (credentials := session.get_credentials()) is None:
        raise LookupError("no credentials were found")
    credentials.get_frozen_credentials()
    return session


def _google_credentials(_: ProviderAccess) -> object:
    import google.auth
    from google.auth.transport.requests import Request

    credentials = google.auth.default(scopes=[_GOOGLE_SCOPE])[0]
    credentials.refresh(Request())  # type: ignore[no-untyped-call]
    return credentials


def _entra_tokens(reach: ProviderAccess) -> Callable[[], Awaitable[str]] | None:
    if reach.key:
        return None
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    logging.getLogger("azure.identity").setLevel(logging.ERROR)  # It would log what it also raises.
    token = get_bearer_token_provider(DefaultAzureCredential(), _AZURE_SCOPE)
    token()
    return partial(asyncio.to_thread, token)


def _said(error: Exception) -> str:
    # This one quotes a credential program's output.
    quotes_output = type(error).__name__ == "CredentialRetrievalError"
    return type(error).__name__ if quotes_output else str(error).strip().partition("\n")[0][:_SAID_LENGTH]


_LOGINS: dict[str, tuple[Callable[[ProviderAccess], object], str]] = {
    "azure": (_entra_tokens, "Set AZURE_OPENAI_API_KEY, or run `az login`."),
    "bedrock": (
        _aws_session,
        "Set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
        "or set AWS_PROFILE and run `aws sso login`.",
    ),
    "vertex": (
        _google_credentials,
        "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
    ),
}
