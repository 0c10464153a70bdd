"""What a station says of itself."""

from msgspec import Struct

__all__ = ["Station"]


class Station(Struct, frozen=True):
    id: str
    """Lasts as long as its journal."""
    pid: int
    epoch: int
    """Higher at each start."""
    version: str
