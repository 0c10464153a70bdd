import pytest

from tests.support.desk import Desk


class Forgetful(Desk):
    """Restarts before each line from the agent."""

    def prints(self, *messages):
        self.restart()
        super().prints(*messages)


@pytest.fixture(params=[Desk, Forgetful], ids=["steady", "restarting"])
def desk(request, tmp_path):
    with request.param(tmp_path) as desk:
        yield desk
        assert desk.dead_letters == []
