"""The core knows nothing of the product that is built on it."""

import re
from pathlib import Path

import pytest

import waystation

PRODUCT_WORDS = re.compile("session|agent|approval|transcript", re.IGNORECASE)
SYSTEM_WORDS = re.compile("start_new_session")  # The standard library's name for `setsid`.


@pytest.mark.parametrize("package", ["kernel", "engine", "keeper", "station"])
def test_the_core_never_names_a_session_agent_approval_or_transcript(package):
    files = sorted((Path(waystation.__file__).parent / package).rglob("*.py"))
    found = [
        f"{package}/{file.name}:{number}: {line.strip()}"
        for file in files
        for number, line in enumerate([file.name, *file.read_text("utf-8").splitlines()])
        if PRODUCT_WORDS.search(SYSTEM_WORDS.sub("", line))
    ]
    assert files
    assert found == []
