"""A service manager starts a dead station again. This slows that down, and ends a crash loop."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from waystation.home import CRASH_LOOP, Home

log = logging.getLogger(__name__)

HEALTHY_SECONDS = 60.0
"""A station that has been up for this long is out of any crash loop."""


def back_off(home: Home) -> bool:
    """Wait longer for each start that has failed before this one. False to give up."""
    if home.service_gave_up():  # Only a person or a new login starts it after that.
        forgive(home)
    failed = home.failed_starts()
    if failed >= CRASH_LOOP:
        log.error("the station died %s times in a row, so the service gives up", failed)
        count_start(home)
        return False
    if failed > 1:
        seconds = 2 ** (failed - 2)
        log.warning("%s starts in a row have ended in a crash; waiting %s s", failed, seconds)
        time.sleep(seconds)
    return True


def count_start(home: Home) -> None:
    """It counts as failed until it is forgiven."""
    failed = home.failed_starts()
    with suppress(OSError):
        Path(home.starts).touch(0o600)
        Path(home.starts).write_text(str(failed + 1))


def forgive(home: Home) -> None:
    Path(home.starts).unlink(missing_ok=True)
