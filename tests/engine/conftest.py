import pytest

from tests.support.puppet import Puppet, doubler
from waystation.sdk import Harness


@pytest.fixture
def puppet():
    return Puppet()


@pytest.fixture
def other():
    return Puppet("rival")


@pytest.fixture
def harness(tmp_path, puppet, other):
    with Harness(tmp_path, puppet.plugin, other.plugin, doubler()) as harness:
        yield harness
