import io
import sys

import pytest

from council.cli import main
from tests.support.fleet import Ran


@pytest.fixture
def council(fleet, repo, monkeypatch, capsysbinary):
    """The command, run in this process against the warm fleet: a tenth of the cost of a new one."""
    monkeypatch.setenv("COUNCIL_REDIS_URL", fleet.redis.url)

    def run(*arguments, expect=0, stdin=b"", cwd=repo):
        monkeypatch.chdir(cwd)
        monkeypatch.setattr(sys, "argv", ["council", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as exited:
            main()
        out, err = capsysbinary.readouterr()
        ran = Ran(exited.value.code, out, err.decode())
        assert "COUNCIL_DEBUG" not in ran.err, ran.err
        assert ran.code == expect, ran.err
        return ran

    return run
