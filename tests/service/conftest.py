import pytest

from tests.support.service import Service


@pytest.fixture(scope="session")
def shared_service(shared_fleet, tmp_path_factory):
    home = tmp_path_factory.mktemp("service")
    (root := home / "root").mkdir()
    options = ("--root", root, "--allow-host", "council.test")
    with Service(shared_fleet.environment(COUNCIL_HOME=home / "home"), root, *options) as service:
        yield service


@pytest.fixture
def service(shared_service, fleet):
    """`council serve` on the warm fleet. Repositories that requests name go under `service.root`."""
    return shared_service
