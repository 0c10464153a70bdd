"""A keeper's memory (PSS) after a flood, against a waiting `python -I -S`."""

import subprocess
import sys

import psutil

from benchmarks.comparing import Result, Target, medians
from benchmarks.scratch import PATIENCE, Scratch, scratch_station

BARE = [sys.executable, "-I", "-S", "-c", "print(flush=True); input()"]


def megabytes(pid: int) -> float:
    memory = psutil.Process(pid).memory_full_info()
    return getattr(memory, "pss", memory.uss) / 1e6  # Only Linux has PSS.


def used_keeper(station: Scratch) -> int:
    session = station.open_session()
    station.client.run("10000", session=session.id)
    worker = station.client.wait(session.id, PATIENCE).worker
    assert worker
    return worker.keeper_pid


def measure() -> Result:
    # Both live at once, so that each bears the same share of the interpreter's pages.
    with (
        scratch_station() as station,
        subprocess.Popen(BARE, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bare,
    ):
        assert bare.stdout
        bare.stdout.readline()
        keeper = used_keeper(station)
        sizes = medians(lambda: megabytes(keeper), lambda: megabytes(bare.pid), rounds=5)
        bare.communicate(b"\n")
    return Result("MB", *sizes, Target("at most", 2))
