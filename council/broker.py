"""The Celery app that producers and workers share, and the one message they send through it."""

from typing import Any
from urllib.parse import quote

from celery import Celery
from kombu.exceptions import OperationalError
from redis.connection import parse_url

from council.store.sentinel import parse_sentinels

CLAIM_TASK = "council.claim"


def celery_app(redis_url: str) -> Celery:
    app = Celery("council", set_as_current=False)
    broker_url, tls, sentinel_options = _broker(redis_url)
    app.conf.update(
        # Celery lets CELERY_BROKER_URL override `broker_url`, and users have their own.
        broker_read_url=broker_url,
        broker_write_url=broker_url,
        broker_use_ssl=tls,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        broker_transport_options={
            "priority_steps": [0],
            "socket_timeout": 10,
            "socket_connect_timeout": 3,
            # Without it a worker waits for ever on a connection that a partition has cut.
            "socket_keepalive": True,
            # A nudge is not worth waiting for, nor keeping a copy of, which a full Redis would refuse.
            "max_retries": 0,
            "ack_emulation": False,
            **sentinel_options,
        },
        accept_content=["json"],
        # Leases do the redelivering: with late acks Celery would run a long leg twice.
        task_acks_late=False,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
    )
    return app


def nudge(app: Celery, queue: str) -> None:
    """Ask some worker to claim whatever is next in a queue. The sweep makes up for a lost nudge."""
    try:
        app.send_task(CLAIM_TASK, args=[queue], queue=queue, ignore_result=True)
    except OperationalError:
        return


def _broker(redis_url: str) -> tuple[str, dict[str, Any] | None, dict[str, Any]]:
    """The same server as kombu spells it: its URL, its TLS options, and its transport options."""
    if sentinels := parse_sentinels(redis_url):
        login = _login(sentinels.login)
        urls = [f"sentinel://{login}{_address(*each)}/{sentinels.db}" for each in sentinels.addresses]
        transport = {"master_name": sentinels.master, "sentinel_kwargs": sentinels.sentinel_options}
        return ";".join(urls), None if sentinels.tls is None else _tls(sentinels.tls), transport
    options = parse_url(redis_url)  # type: ignore[no-untyped-call]
    login, db = _login(options), options.get("db", 0)
    if "path" in options:
        return f"redis+socket://{login}{quote(options['path'])}?virtual_host={db}", None, {}
    url = f"redis://{login}{_address(options.get('host', 'localhost'), options.get('port', 6379))}/{db}"
    return url, _tls(options) if redis_url.startswith("rediss:") else None, {}


def _login(options: dict[str, Any]) -> str:
    # Quoted afresh: kombu reads a ; as the start of a second URL.
    user, password = (quote(options.get(name, ""), safe="") for name in ("username", "password"))
    return f"{user}:{password}@" if password else ""


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _tls(options: dict[str, Any]) -> dict[str, Any]:
    # kombu's own default for rediss:// is not to check the certificate.
    return {"ssl_cert_reqs": "required"} | {
        name: options[name] for name in options if name.startswith("ssl_")
    }
