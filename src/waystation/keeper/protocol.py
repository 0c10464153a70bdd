"""What a station and a keeper say to each other: a line of JSON, then `size` raw bytes.

    station  hello    protocol (the highest that it speaks), station, epoch
    keeper   hello    protocol, written (the last write that it took), released, lengths
             refused  reason; then it hangs up
    station  write    number, size; a size of 0 closes the worker's stdin
             release  stream, offset
             stop     grace
             ping
    keeper   written  number
             output   there is more in a spool
             pong

A keeper keeps its protocol for life, so every later station must still speak each earlier one.
"""

import json

VERSION = 1


def frame(kind: str, data: bytes = b"", **fields: object) -> bytes:
    return json.dumps({"kind": kind, "size": len(data), **fields}).encode() + b"\n" + data
