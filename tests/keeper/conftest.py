from contextlib import closing

import pytest

from tests.support.kept import Kept


@pytest.fixture
def kept(tmp_path):
    with closing(Kept(tmp_path)) as kept:
        yield kept
