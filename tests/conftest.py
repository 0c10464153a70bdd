import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.world import World  # noqa: E402


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.close()
