"""Telling who is at the other end of the socket: the user, or something that a worker started."""

import os
import pwd
import socket
from dataclasses import dataclass
from functools import cache

from waystation.keeper import system
from waystation.kernel.errors import Refused
from waystation.station.keepers import Authority


@dataclass(frozen=True)
class Peer:
    worker: str | None
    """The worker whose tree holds it, or whose marker it bears."""

    def actor(self, entrance: str) -> str:
        return f"worker:{self.worker}/{entrance}" if self.worker else f"user:{_user()}/{entrance}"

    def require_user(self, what: str) -> None:
        if self.worker:
            raise Refused.to_a_worker(what)


def identify(connection: socket.socket, authority: Authority) -> Peer | None:
    """None for another user, and for a process that has gone before it could be placed."""
    pid, uid = system.peer_of(connection)
    # A pid of 0 lies outside our pid namespace, and so outside every keeper's tree.
    markers = system.markers_above(pid) if pid else []
    if uid != os.getuid() or markers is None:
        return None
    ours = authority.marker("")
    # The outermost is the keeper's own, which nothing below it can forge.
    return Peer(
        next((m[len(ours) :] or "?" for m in reversed(markers) if m.startswith(ours)), None)
    )


@cache
def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
