import pytest

from support.fleet import Fleet


@pytest.fixture
def fleet(tmp_path, temporal, shared_home):
    fleet = Fleet(tmp_path, temporal.service_client.config.target_host, shared_home)
    yield fleet
    fleet.close()
