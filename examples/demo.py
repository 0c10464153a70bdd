"""Kill the station twice under a working agent, and check that nothing is lost or done twice."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from waystation import Client
from waystation.contracts.transcript import Text

COMMAND = "echo ran >> runs.txt; for n in $(seq 30); do printf '%s ' $n; sleep 0.1; done"
EXPECTED = "".join(f"{n} " for n in range(1, 31))


def check(claim: str, holds: bool) -> None:
    print(f"   {'✓' if holds else '✗'} {claim}", flush=True)
    if not holds:
        sys.exit("The demo failed.")


def kill_station(client: Client) -> int:
    pid = client.station().pid
    os.kill(pid, signal.SIGKILL)
    return pid


def reply(client: Client, session: str) -> Iterator[str]:
    for fact in client.events(session, follow=True):
        if fact.phase == Text.phase:
            yield fact.read(Text).text
        elif fact.phase == "run.ended":
            return


def demonstrate(client: Client, folder: Path) -> None:
    print("1. The `shell` agent is given a command, and asks before it runs it.")
    session = client.run(COMMAND, agent="shell", cwd=folder).session
    before = client.wait(session, timeout=60)
    [approval] = client.approvals()
    print(f"   approval {approval.id}: $ {approval.command}")
    assert before.worker
    print(f"   the agent's pid is {before.worker.pid}")

    first = kill_station(client)
    print(f"\n2. kill -9 {first}: the station dies with the approval open.")
    check(f"a new station shows the same approval, {approval.id}", client.approvals() == [approval])
    check("the command has not run yet", not (folder / "runs.txt").exists())

    print("\n3. It is approved, and the output streams.\n   ", end="")
    client.approve(approval.id)
    seen, second = "", None
    for text in reply(client, session):
        seen += text
        print(text, end="", flush=True)
        if second is None and " 10 " in seen:
            second = kill_station(client)
            print(f"\n\n4. kill -9 {second}: the station dies in mid-stream.\n   ", end="")

    print()
    after = client.show(session)
    check("three stations took part", len({first, second, client.station().pid} - {None}) == 3)
    check(
        "the output is complete: each number once, in order", seen == after.runs[0].text == EXPECTED
    )
    check(f"it came from the same agent, pid {before.worker.pid}", after.worker == before.worker)
    check("the command ran once", (folder / "runs.txt").read_text() == "ran\n")
    check("the run succeeded", after.runs[0].outcome == "succeeded")


def main() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="waystation-demo-") as scratch,
        Client(Path(scratch, "home"), autostart=True) as client,
    ):
        try:
            demonstrate(client, Path(scratch))
        finally:
            client.stop_station(all=True)
    program = os.path.relpath(Path(sys.executable).with_name("waystation"))
    print("\nNow with a real agent:\n")
    print("   npm install -g @agentclientprotocol/claude-agent-acp")
    print(f'   {program} run --agent claude "Explain this repository"')


if __name__ == "__main__":
    main()
