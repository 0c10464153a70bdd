import pytest

from tests.support.hooked import Hooked


@pytest.fixture
def desk(tmp_path):
    with Hooked(tmp_path) as desk:
        yield desk
