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
    """Count this start, and wait longer for each that failed before it. False to give up."""
    failed = home.failed_starts()
    if failed >= CRASH_LOOP:
        log.error("the station died %s times in a row, so the service gives up", failed)
        return False
    with suppress(OSError):
        Path(home.starts).touch(0o600)
        Path(home.starts).write_text(str(failed + 1))
    if failed > 1:
        log.warning("%s starts in a row have ended in a crash", failed)
        time.sleep(2 ** (failed - 2))
    return True


def forgive(home: Home) -> None:
    Path(home.starts).unlink(missing_ok=True)
