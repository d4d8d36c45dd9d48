"""Taking secrets out of text that will be shown or stored."""

import re
from collections.abc import Iterable

MASK = "***"
# Local servers are given keys such as "x" or "ollama"; masking those would shred ordinary text.
MIN_SECRET_LENGTH = 7

KEY_SHAPE = re.compile(r"(?<![\w/.-])(?:sk-[\w-]{20,}|AIza[\w-]{30,}|(?:gsk_|hf_|xai-)[A-Za-z0-9]{30,})")
# A Redis URL on its own has no other use for an @, so even a password typed unescaped is found.
_REDIS_PASSWORD = re.compile(r"\A(\s*(?:rediss?(?:\+sentinel)?|unix)://[^:/@]*:)(.*)@", re.DOTALL)
_SENTINEL_PASSWORD = re.compile(r"([?&]sentinel_password=)(.*?)(?=&(?:ssl|sentinel)_\w+=|\s|\Z)")
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)(?!\d+/)(?:(?!://)\S){1,512}@")
_URL_TOKEN = re.compile(r"(://)[^\s:/@]+@")
_QUERY_SECRET = re.compile(r"([?&][\w-]{0,32}(?:password|key|token|secret)=)[^\s&#\"']+", re.IGNORECASE)


def mask_url(url: str) -> str:
    """Hide the credentials of a URL, or of every URL in a text. The URL need not be well formed."""
    url = _SENTINEL_PASSWORD.sub(rf"\1{MASK}", url)
    url = _REDIS_PASSWORD.sub(rf"\1{MASK}@", url)
    url = _URL_PASSWORD.sub(rf"\1{MASK}@", url)
    url = _URL_TOKEN.sub(rf"\1{MASK}@", url)
    return _QUERY_SECRET.sub(rf"\1{MASK}", url)


def mask_secrets(text: str, secrets: Iterable[str]) -> str:
    """As `mask_values`, and also hide the credentials of every URL in the text."""
    return mask_url(mask_values(text, secrets))


def mask_logins(text: str) -> str:
    """Hide users' names in URLs as well as their passwords, for text in which a name may be a token."""
    return re.sub(r"://[^/\s]*@", f"://{MASK}@", text)


def mask_values(text: str, secrets: Iterable[str]) -> str:
    """Hide those of these values that are long enough to be real keys, and change nothing else."""
    for secret in sorted(secrets, key=len, reverse=True):  # One secret may begin with another.
        if len(secret) >= MIN_SECRET_LENGTH:
            text = text.replace(secret, MASK)
    return text


def redis_passwords(url: str) -> set[str]:
    """The passwords in a Redis URL: the server's and the sentinels'."""
    return {found[2] for found in (_REDIS_PASSWORD.match(url), _SENTINEL_PASSWORD.search(url)) if found}
