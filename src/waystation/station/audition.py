"""The running station's side of an upgrade: it leaves only for a build that has rehearsed."""

import asyncio
import os
import shutil
import sys

from msgspec import Struct

from waystation.home import Home
from waystation.kernel.errors import Refused

REHEARSAL_SECONDS = 300.0
PASSED = "rehearsed"
"""The last word of a rehearsal that went well."""


class Build(Struct, frozen=True):
    """An installation of Waystation, by how it is run."""

    python: str = sys.executable
    search_path: str | None = None

    def serving(self, *flags: str) -> list[str]:
        """An older release starts a newer one like this, so the flags stay as they are."""
        return [self.python, "-P", "-m", "waystation", "serve", *flags]

    def environment(self, home: Home) -> dict[str, str]:
        ours = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return (
            ours | home.variables | ({"PYTHONPATH": self.search_path} if self.search_path else {})
        )


async def audition(home: Home, build: Build) -> None:
    """Have the build rehearse, or raise why it could not."""
    try:
        process = await asyncio.create_subprocess_exec(
            *build.serving("--rehearse"),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=build.environment(home),
        )
    except OSError as error:
        raise _stays(f"{build.python} cannot be run: {error.strerror}.") from None
    try:
        said, complaint = await asyncio.wait_for(process.communicate(), REHEARSAL_SECONDS)
    except TimeoutError:
        raise _stays(f"It had not started after {REHEARSAL_SECONDS:g} s.") from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
        # However it ended, no copy of the journal may outlast an erasure from the original.
        shutil.rmtree(home.rehearsal, ignore_errors=True)
    if process.returncode or said.split()[-1:] != [PASSED.encode()]:
        text = complaint.decode(errors="replace").strip()
        _, is_ours, message = f"\n{text}".rpartition("\nwaystation: ")
        why = message if is_ours else text.rpartition("\n")[2]
        raise _stays(why or f"It ended with status {process.returncode}.")


def _stays(why: str) -> Refused:
    return Refused(
        f"The new build did not start on a copy of the journal and config. {why.rstrip('.')}.",
        next_step="The running station carries on.",
    )
