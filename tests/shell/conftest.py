import pytest

from tests.support.shells import Bench, need_sandbox


@pytest.fixture(params=["required", "off"], ids=["sandboxed", "unsandboxed"])
def mode(request):
    if request.param == "required":
        need_sandbox()
    return request.param


@pytest.fixture
def bench(tmp_path, mode):
    return Bench(tmp_path, mode)


@pytest.fixture
def sandboxed(tmp_path):
    need_sandbox()
    return Bench(tmp_path, "required")


@pytest.fixture
def user_home(tmp_path, monkeypatch):
    home = tmp_path / "user"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    return home
