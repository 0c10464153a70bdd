"""Finding the installed plugins."""

import logging
from importlib.metadata import entry_points

from waystation.engine.ports import Host
from waystation.sdk.host import InProcessHost

log = logging.getLogger(__name__)


def load_plugins() -> list[Host]:
    hosts: list[Host] = []
    for entry in sorted(entry_points(group="waystation.plugins"), key=lambda entry: entry.name):
        try:
            hosts.append(InProcessHost(entry.load()))
        except Exception:
            log.exception("the plugin %s failed to load", entry.name)
    return hosts
