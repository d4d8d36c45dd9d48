"""A council as plain Celery: no budget, lease, transcript or check, and the same five requests."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import httpx2
from celery import Celery, chord

from benchmarks.support.model_server import MEMBERS

app = Celery("bare")
"""Its broker and backend come from CELERY_BROKER_URL and CELERY_RESULT_BACKEND, or from `conf`."""
_http = cache(httpx2.Client)


@app.task
def ask(model: str, prompt: str) -> str:
    body = {"model": model, "messages": [{"role": "user", "content": prompt}]}
    reply = _http().post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json=body)
    return str(reply.json()["choices"][0]["message"]["content"])


@app.task
def arbitrate(answers: list[str]) -> str:
    def read(order: list[str]) -> str:
        labelled = dict(zip("ABC", order, strict=True))
        ballot = "".join(f'<candidate label="{label}">{text}</candidate>' for label, text in labelled.items())
        return labelled[json.loads(ask("arbiter", ballot))["winner"]]

    with ThreadPoolExecutor() as threads:
        [winner] = set(threads.map(read, [answers, answers[::-1]]))
    return winner


def run_chord(task: str) -> str:
    return str(chord(ask.s(member, task) for member in MEMBERS)(arbitrate.s()).get(timeout=60))
