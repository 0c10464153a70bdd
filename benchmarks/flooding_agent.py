"""An ACP agent that answers the prompt `N` with N numbered text chunks, as fast as it can."""

import json
import sys

LINE_BYTES = 200
_LINE = (
    '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"flood","update":'
    '{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"%s"}}}}\n'
)
_TEXT_BYTES = LINE_BYTES - len(_LINE % "")
_RESULTS = {
    "initialize": {"protocolVersion": 1},
    "session/new": {"sessionId": "flood"},
    "session/prompt": {"stopReason": "end_turn"},
}


def chunk(number: int) -> str:
    return str(number).rjust(_TEXT_BYTES)


def main() -> None:
    # Its own buffer, so that the rate does not depend on PYTHONUNBUFFERED.
    with open(sys.stdout.fileno(), "w", buffering=1 << 16) as output:
        for request in map(json.loads, sys.stdin):
            if request["method"] == "session/prompt":
                count = int(request["params"]["prompt"][0]["text"])
                output.writelines(_LINE % chunk(number) for number in range(count))
            if "id" in request:
                reply = {
                    "jsonrpc": "2.0",
                    "id": request["id"],
                    "result": _RESULTS[request["method"]],
                }
                print(json.dumps(reply), file=output, flush=True)


if __name__ == "__main__":
    main()
