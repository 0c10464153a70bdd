import pytest

from tests.support.manager import Manager


@pytest.fixture
def manager(world):
    return Manager(world)
