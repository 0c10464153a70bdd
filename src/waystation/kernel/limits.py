"""The sizes past which input is refused."""

MIB = 1024 * 1024

LINE_BYTES = 64 * MIB
"""One line from a worker or a client, without its line end."""

SPOOL_BYTES = 256 * MIB
"""Unread output of one stream. Above `LINE_BYTES`, or the longest line could never end."""

PROMPT_BYTES = 8 * MIB
"""Small enough to fit a line, even if JSON has to escape every byte."""

NESTING = 100
"""Levels of arrays and objects in JSON from outside."""


def nests_too_deep(value: object) -> bool:
    """Whether decoded JSON passes `NESTING`. Checked once, so nothing later hits its own limit."""
    level = [value]
    for _ in range(NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    return True
