"""Finding the installed plugins."""

import logging
from importlib.metadata import entry_points

from waystation.engine.ports import Host
from waystation.engine.roster import Unloaded
from waystation.kernel.errors import Refused
from waystation.sdk.host import InProcessHost

log = logging.getLogger(__name__)


def load_plugins(*, strict: bool = False) -> list[Host]:
    hosts: list[Host] = []
    for entry in sorted(entry_points(group="waystation.plugins"), key=lambda entry: entry.name):
        try:
            hosts.append(InProcessHost(entry.load()))
        except Exception as error:
            if strict:
                raise Refused(f"The plugin {entry.name} fails to load: {error!r}.") from None
            log.exception("the plugin %s failed to load", entry.name)
            hosts.append(Unloaded(entry.name, repr(error)))
    if strict and not hosts:
        raise Refused("It finds no plugin, so it is not installed as a package.")
    return hosts
