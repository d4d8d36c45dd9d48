"""Runs in a peer's own virtualenv and home folder, so it imports nothing of council's.

Usage: peer_driver.py PEER URL TASK RESULT_FILE COUNT...
For each COUNT it runs that many jobs at once. The wall times go to a file, as peers print to stdout.
"""

import asyncio
import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MEMBERS = ["red", "green", "blue"]
RunJobs = Callable[[int], list[str]]


def llm_council_core(url: str, task: str) -> RunJobs:
    gateways = {"providers": {"openrouter": {"base_url": f"{url}/chat/completions"}}}
    Path("llm_council.yaml").write_text(json.dumps({"council": {"gateways": gateways}}))
    os.environ.update(
        LLM_COUNCIL_MODELS=",".join(MEMBERS),
        LLM_COUNCIL_CHAIRMAN="arbiter",
        LLM_COUNCIL_OFFLINE="true",
        LLM_COUNCIL_TELEMETRY="off",
        OPENROUTER_API_KEY="scripted",
    )
    from llm_council.council import run_full_council

    async def jobs(count: int) -> list[str]:
        results = await asyncio.gather(*(run_full_council(task, bypass_cache=True) for _ in range(count)))
        return [final["response"] for _, _, final, _ in results]

    return lambda count: asyncio.run(jobs(count))


def llm_consortium(url: str, task: str) -> RunJobs:
    config = Path(".config/io.datasette.llm")
    config.mkdir(parents=True)
    declared = [{"model_id": name, "model_name": name, "api_base": url} for name in [*MEMBERS, "arbiter"]]
    (config / "extra-openai-models.yaml").write_text(json.dumps(declared))
    from llm_consortium import create_consortium

    def job(_: int) -> str:
        consortium = create_consortium(MEMBERS, arbiter="arbiter", judging_method="rank")
        return str(consortium.orchestrate(task)["synthesis"]["synthesis"])

    def jobs(count: int) -> list[str]:
        with ThreadPoolExecutor(count) as threads:
            return list(threads.map(job, range(count)))

    return jobs


def main(peer: str, url: str, task: str, result_file: str, *counts: str) -> None:
    run_jobs = {"llm-council-core": llm_council_core, "llm-consortium": llm_consortium}[peer](url, task)
    times = []
    for count in counts:
        began = time.perf_counter()
        answers = run_jobs(int(count))
        times.append(time.perf_counter() - began)
        assert all(answer.startswith("Answer") for answer in answers), answers
    Path(result_file).write_text(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
