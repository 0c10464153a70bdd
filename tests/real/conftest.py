import tempfile

import pytest

from tests.support.real_world import RealWorld


@pytest.fixture
def real():
    # Not `tmp_path`: Codex will not put its sandbox's helper in a HOME under /tmp.
    with tempfile.TemporaryDirectory(prefix="waystation-", dir="/var/tmp") as root:
        world = RealWorld(root)
        yield world
        world.close()


@pytest.fixture(params=["claude", "codex", "gemini", "opencode"])
def agent(request, real):
    """The name of each preset in turn, with its agent logged in to the scripted model."""
    real.log_in(request.param)
    return request.param
