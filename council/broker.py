"""The Celery app that producers and workers share, and the one message they send through it."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

from celery import Celery
from kombu.exceptions import OperationalError

CLAIM_TASK = "council.claim"


def celery_app(redis_url: str) -> Celery:
    app = Celery("council", set_as_current=False)
    broker_url, tls = _broker(redis_url)
    app.conf.update(
        # Celery lets CELERY_BROKER_URL override `broker_url`, and users have their own.
        broker_read_url=broker_url,
        broker_write_url=broker_url,
        broker_use_ssl=tls,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "priority_steps": [0],
            "socket_timeout": 10,
            "socket_connect_timeout": 3,
            "unacked_key": "council:unacked",
            "unacked_index_key": "council:unacked-index",
            "unacked_mutex_key": "council:unacked-mutex",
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


def _broker(redis_url: str) -> tuple[str, dict[str, Any] | None]:
    """The same server, as kombu spells it."""
    url = urlsplit(redis_url)
    options: dict[str, Any] = dict(parse_qsl(url.query))
    if url.scheme == "unix":
        return f"redis+socket://{url.netloc}{url.path}?virtual_host={options.get('db', 0)}", None
    address = f"redis://{url.netloc}/{options.get('db') or url.path.strip('/') or 0}"
    if url.scheme == "rediss":
        # kombu's own default for rediss:// is not to check the certificate.
        tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
        return address, {"ssl_cert_reqs": "required"} | tls
    return address, None
