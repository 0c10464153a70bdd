"""Waystation keeps coding agents' work running when their host is killed or upgraded."""

# Keepers and every CLI call import this module, so it loads nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from waystation.client.api import Client
    from waystation.kernel.errors import Refused, StillRunning, Unreachable, WaystationError

__version__ = "0.1.0"
__all__ = ["Client", "Refused", "StillRunning", "Unreachable", "WaystationError"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'waystation' has no attribute {name!r}")
    from importlib import import_module

    module = "waystation.client.api" if name == "Client" else "waystation.kernel.errors"
    return getattr(import_module(module), name)
