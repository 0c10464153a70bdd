"""Exporters follow the journal by cursor, and deliver each event at least once, in order.

The journal is the queue: a consumer that is down costs one row, however much it is owed.
"""

from waystation.plugins.exporters import delivery, outbox
from waystation.plugins.exporters.manifest import plugin

__all__ = ["delivery", "outbox", "plugin"]
