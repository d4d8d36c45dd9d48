"""Runs the `council` command in a fork of a process that has already imported its libraries.

They are nine tenths of a worker's start. council's own modules are imported afresh, in the fork's
environment. All forks share one hash seed, so a test of whether two workers agree should not use them.
"""

import multiprocessing
import os
import subprocess
import sys

LIBRARIES = [
    *("celery.apps.worker", "kombu.transport.redis", "redis", "typer", "filelock", "psutil", "genai_prices"),
    *("pydantic_ai.models.openai", "pydantic_ai.models.openrouter", "openai.resources.chat"),
]
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(LIBRARIES)


class Forked:
    """What tests use of a `Popen`. The process has a session of its own, and writes all it says to `log`."""

    def __init__(self, arguments, cwd, env, log):
        ready, started = _FORKS.Pipe(duplex=False)
        self._process = _FORKS.Process(target=_become_council, args=[arguments, cwd, env, log, started])
        with ready:
            with started:
                self._process.start()
            ready.recv()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("council", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _become_council(arguments, cwd, env, log, started):
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    with log.open("ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.argv, sys.dont_write_bytecode = ["council", *arguments], False
    with started:
        started.send("It can now be killed by its group.")

    from council.cli import main

    main()
