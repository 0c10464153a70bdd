"""A start after `kill -9` with 100 live workers, against one with none.

Timed until every keeper has answered the new station, and a command has been committed.
"""

from benchmarks.comparing import Result, Target, medians
from benchmarks.scratch import scratch_station
from benchmarks.starting import take_over, with_history

WORKERS = 100


def measure() -> Result:
    with scratch_station() as busy, scratch_station() as empty:
        ours, theirs = with_history(busy, 0), with_history(empty, 0)
        workers = {busy.start_worker().pid for _ in range(WORKERS)}
        times = medians(lambda: take_over(busy, ours), lambda: take_over(empty, theirs), rounds=11)
        assert {each.worker.pid for each in busy.client.ls() if each.worker} == workers
    return Result("ms", *times, Target("at most", 2))
