import pytest

from tests.support.terminal import Terminal
from tests.support.world import World


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One station for a file's tests. Each keeps to its own sessions, and ends its approvals."""
    world = World(tmp_path_factory.mktemp("shared"))
    yield world
    world.close()


@pytest.fixture
def terminal(shared):
    opened = []

    def open_terminal(*arguments, world=shared, **options):
        opened.append(Terminal(world, *arguments, **options))
        return opened[-1]

    yield open_terminal
    for each in opened:
        each.close()
