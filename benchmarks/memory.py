"""A station's resident memory after ten sessions, with a million facts of history and with none."""

import psutil

from benchmarks.comparing import Result, Target
from benchmarks.scratch import scratch_station
from benchmarks.starting import FACTS, with_history

SESSIONS = 10


def megabytes(facts: int) -> float:
    with scratch_station() as station:
        with_history(station, facts)
        for _ in range(SESSIONS):
            station.open_session()
        return float(psutil.Process(station.client.station().pid).memory_info().rss / 1e6)


def measure() -> Result:
    return Result("MB", megabytes(FACTS), megabytes(0), Target("at most", 1.2))
