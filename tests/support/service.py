"""A real `council serve` process."""

import subprocess
import tempfile
from urllib.parse import urlsplit

import httpx2

from tests.support.fleet import COUNCIL


class Service:
    """`link` is what it printed, and `http` a client that sends its token."""

    def __init__(self, env, root, *options):
        self.root, self._env, self._options = root, env, options

    def __enter__(self):
        self._log = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            [COUNCIL, "serve", "--port", "0", *map(str, self._options)],
            cwd=self.root,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self.link = self.process.stdout.readline().decode().strip()
        assert self.link, self.log
        parts = urlsplit(self.link.split()[0])
        self.url, self.port = f"http://{parts.netloc}", parts.port
        self.token = self._env.get("COUNCIL_TOKEN") or parts.fragment.removeprefix("token=")
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.kill()
        self.process.communicate()
        self._log.close()

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read().decode()
