"""Before an upgrade, the new build proves that it starts, on a copy of the home's files."""

import asyncio
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from waystation.engine import copies
from waystation.engine.engine import Engine
from waystation.home import Home
from waystation.keeper import folder
from waystation.kernel.errors import Refused
from waystation.kernel.workers import Exit, WorkerSpec
from waystation.station import keepers, storage
from waystation.station.config import Config
from waystation.station.epochs import Epochs
from waystation.station.plugins import load_plugins

REHEARSAL_SECONDS = 300.0
KEEPER_SECONDS = 20.0


async def audition(home: Home, python: str, search_path: str | None) -> None:
    """In the running station: have the build that `python` runs rehearse, or raise why not."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= home.variables | ({"PYTHONPATH": search_path} if search_path else {})
    try:
        process = await asyncio.create_subprocess_exec(
            *(python, "-P", "-m", "waystation", "serve", "--rehearse"),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=environment,
        )
    except OSError as error:
        raise _stays(f"{python} cannot be run: {error.strerror}.") from None
    try:
        said, complaint = await asyncio.wait_for(process.communicate(), REHEARSAL_SECONDS)
    except TimeoutError:
        raise _stays(f"It had not started after {REHEARSAL_SECONDS:g} s.") from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode or said.split()[-1:] != [b"rehearsed"]:
        last_lines = complaint.decode(errors="replace").strip().splitlines()[-1:]
        why = "".join(last_lines).removeprefix("waystation: ")
        raise _stays(why or f"It ended with status {process.returncode}.")


def rehearse(home: Home) -> None:
    """In the new build: all that a start does, short of touching a worker or the outside world."""
    stage = Home(os.path.join(home.path, "rehearsal"))
    shutil.rmtree(stage.path, ignore_errors=True)
    try:
        os.makedirs(stage.path, mode=0o700)
        copies.copy(Path(home.journal), Path(stage.journal))
        asyncio.run(_start(home, stage))
    except (OSError, sqlite3.DatabaseError) as error:
        raise Refused(f"The copy of the journal failed: {error}.") from None
    finally:
        shutil.rmtree(stage.path, ignore_errors=True)
    print("rehearsed")


async def _start(home: Home, stage: Home) -> None:
    hosts = load_plugins(strict=True)
    config = Config(Path(home.config), Path(stage.last_good_config), [h.manifest for h in hosts])
    if problem := config.problem():
        raise problem
    with closing(storage.open_journal(stage, Epochs.read(stage))) as journal:
        engine = Engine(journal, hosts, config, Path(stage.environments))
        if errors := engine.rehearse():
            raise Refused(f"It fails on the journal's state: {errors[0]}")
    await _try_a_keeper(os.path.join(stage.workers, "trial"))


async def _try_a_keeper(path: str) -> None:
    os.makedirs(path)
    lock = folder.try_lock(os.path.join(path, folder.LOCK))
    assert lock is not None
    spec = WorkerSpec([sys.executable, "-I", "-S", "-c", ""], "/")
    try:
        keepers.spawn(path, lock, keepers.Authority("rehearsal", 1), spec, dict(os.environ))
    except OSError as error:
        raise Refused(f"Its keeper does not start: {error}.") from None
    finally:
        os.close(lock)
    async with asyncio.timeout(KEEPER_SECONDS):
        while folder.is_locked(os.path.join(path, folder.LOCK)):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    if keepers.read_slot(path, folder.EXIT, Exit) != Exit("exited", 0):
        raise Refused("Its keeper does not see a program through to its exit.")


def _stays(why: str) -> Refused:
    return Refused(
        f"The new build did not start on a copy of the journal and config. {why}",
        next_step="The running station carries on.",
    )
