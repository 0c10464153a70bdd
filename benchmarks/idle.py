"""CPU use of a station and ten keepers whose agents are idle, against one whole core."""

import time

import psutil

from benchmarks.comparing import Result, Target
from benchmarks.scratch import scratch_station

KEEPERS = 10
SECONDS = 10
"""CPU time is counted in ticks of 10 ms, so this resolves 1 ms a second."""


def cpu_seconds(pids: list[int]) -> float:
    times = [psutil.Process(pid).cpu_times() for pid in pids]
    return sum(each.user + each.system for each in times)


def measure() -> Result:
    with scratch_station() as station:
        pids = [station.start_worker().keeper_pid for _ in range(KEEPERS)]
        pids.append(station.client.station().pid)
        before = cpu_seconds(pids)
        time.sleep(SECONDS)
        used = cpu_seconds(pids) - before
    return Result("CPU ms/s", used * 1000 / SECONDS, 1000, Target("at most", 0.005))
