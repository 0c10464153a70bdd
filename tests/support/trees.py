"""Process trees that are hard to end, and a way into a worker's folder."""

import os
import signal

from tests.support.world import alive, until

_SLEEP = "echo $$ >{name}.new; mv {name}.new {name}; exec sleep 1000"
_CHILDREN = {
    "setsid": _SLEEP,
    "ignores TERM": f"trap '' TERM; {_SLEEP}",
    "orphan": f"sh -c '{_SLEEP}' &",
    "unmarked orphan": f"unset WAYSTATION_WORKER; sh -c '{_SLEEP}' &",
}
STUBBORN = tuple(_CHILDREN)


def children(*kinds):
    """An actor's script that starts these, each in a new session, with its pid in `child-N`."""
    return "; ".join(
        f"subprocess.Popen({_CHILDREN[kind].format(name=f'child-{n}')!r}, shell=True,"
        f" start_new_session=True); hold('child-{n}')"
        for n, kind in enumerate(kinds)
    )


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    until(lambda: not alive(pid), f"the death of {pid}")


def worker_folder(world):
    [path] = (world.home / "workers").iterdir()
    return path
