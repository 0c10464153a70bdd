"""A start after `kill -9` on a journal of a million facts, against one on an empty journal."""

from benchmarks.comparing import Result, Target, medians
from benchmarks.scratch import scratch_station
from benchmarks.starting import FACTS, take_over, with_history


def measure() -> Result:
    with scratch_station() as full, scratch_station() as empty:
        ours, theirs = with_history(full, FACTS), with_history(empty, 0)
        times = medians(lambda: take_over(full, ours), lambda: take_over(empty, theirs), rounds=15)
    return Result("ms", *times, Target("at most", 1.2))
