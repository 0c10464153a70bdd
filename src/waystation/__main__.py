"""The `waystation` command. The one module that knows both the faces and the station."""

import sys
from contextlib import AbstractContextManager

from waystation.faces import cli
from waystation.home import Home


class _StationHere:
    """Imports the station only for the commands that run one in this process."""

    def serve(self, home: Home, lock: int | None, detach: bool) -> None:
        from waystation.station.daemon import serve

        serve(home, lock=lock, detach=detach)

    def temporary(self, home: Home) -> AbstractContextManager[None]:
        from waystation.station.daemon import serve_in_thread

        return serve_in_thread(home)


def main() -> None:
    sys.exit(cli.main(sys.argv[1:], _StationHere()))


if __name__ == "__main__":
    main()
