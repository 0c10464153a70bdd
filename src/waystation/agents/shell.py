"""The `shell` agent: each prompt is a command, which runs once it has been approved."""

import asyncio
import codecs
import os
import signal
import tempfile
import uuid
from contextlib import suppress
from typing import Any, cast

import acp
from acp import schema

import waystation

_ARGUMENT_BYTES = 100_000
"""Linux takes no single argument above 128 KiB, so a longer script goes through a file."""

_OPTIONS = [
    schema.PermissionOption(option_id="allow", name="Run it", kind="allow_once"),
    schema.PermissionOption(option_id="reject", name="Do not run it", kind="reject_once"),
]
_COMMAND_FAILED = 1


class ShellAgent:
    def __init__(self) -> None:
        self._folders: dict[str, str] = {}
        self._turns: dict[str, asyncio.Task[int | None]] = {}

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    async def initialize(self, protocol_version: int, **_: Any) -> acp.InitializeResponse:
        return acp.InitializeResponse(
            protocol_version=1,
            agent_capabilities=schema.AgentCapabilities(load_session=True),
            agent_info=schema.Implementation(name="shell", version=waystation.__version__),
        )

    async def new_session(self, cwd: str, **_: Any) -> acp.NewSessionResponse:
        session_id = uuid.uuid4().hex
        self._folders[session_id] = cwd
        return acp.NewSessionResponse(session_id=session_id)

    async def load_session(self, cwd: str, session_id: str, **_: Any) -> acp.LoadSessionResponse:
        self._folders[session_id] = cwd  # Commands share nothing but their folder.
        return acp.LoadSessionResponse()

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> acp.PromptResponse:
        command = "".join(block.text for block in prompt if _is_command(block))
        command = command.replace("\r\n", "\n")  # Or `sh` would end each line's last word with CR.
        if "\0" in command:
            raise acp.RequestError(_COMMAND_FAILED, "a command cannot hold a NUL character")
        turn = self._turns[session_id] = asyncio.create_task(self._ask_and_run(session_id, command))
        await asyncio.wait([turn])
        if turn.cancelled() or (status := turn.result()) is None:
            return acp.PromptResponse(stop_reason="cancelled")
        if status < 0:
            raise acp.RequestError(_COMMAND_FAILED, f"the command was ended by signal {-status}")
        if status:
            raise acp.RequestError(_COMMAND_FAILED, f"the command exited with status {status}")
        return acp.PromptResponse(stop_reason="end_turn")

    async def cancel(self, session_id: str, **_: Any) -> None:
        if turn := self._turns.get(session_id):
            turn.cancel()

    async def _ask_and_run(self, session_id: str, command: str) -> int | None:
        """The command's exit status, or None if it was not allowed."""
        call_id = uuid.uuid4().hex
        call = schema.ToolCallUpdate(
            tool_call_id=call_id,
            title=command[:200],
            kind="execute",
            raw_input={"command": command},
        )
        announcement = schema.ToolCallStart(
            tool_call_id=call_id, title=command[:200], kind="execute"
        )
        await self._client.session_update(session_id, announcement)
        status = None
        try:
            answer = await self._client.request_permission(
                session_id=session_id, tool_call=call, options=_OPTIONS
            )
            if getattr(answer.outcome, "option_id", None) == "allow":
                running = schema.ToolCallProgress(tool_call_id=call_id, status="in_progress")
                await self._client.session_update(session_id, running)
                status = await self._run(session_id, command)
            return status
        finally:
            ending = schema.ToolCallProgress(
                tool_call_id=call_id, status="completed" if status == 0 else "failed"
            )
            await self._client.session_update(session_id, ending)

    async def _run(self, session_id: str, command: str) -> int:
        reading, writing = os.pipe()
        with open(reading, "rb", buffering=0) as pipe, tempfile.TemporaryFile() as script:  # noqa: ASYNC230
            arguments = ["-c", command]
            if len(command.encode()) > _ARGUMENT_BYTES:
                script.write(command.encode())
                script.seek(0)
                arguments = [f"/dev/fd/{script.fileno()}"]
            try:
                process = await asyncio.create_subprocess_exec(
                    "/bin/sh",
                    *arguments,
                    cwd=self._folders[session_id],
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=writing,
                    stderr=writing,
                    pass_fds=[script.fileno()],
                    process_group=0,
                )
            finally:
                os.close(writing)
            try:
                await self._stream(session_id, pipe.fileno(), process)
                _discard_from(os.dup(pipe.fileno()))
                return await process.wait()
            except asyncio.CancelledError:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise

    async def _stream(
        self, session_id: str, pipe: int, process: asyncio.subprocess.Process
    ) -> None:
        """Pass output on until the command exits. A background child may keep the pipe open."""
        os.set_blocking(pipe, False)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while True:
            exited = process.returncode is not None
            try:
                data = os.read(pipe, 1 << 20)
            except BlockingIOError:
                if not exited:
                    await _readable_or_exited(pipe, process)
                    continue
                data = b""
            finished = exited or not data
            if text := decoder.decode(data, final=finished):
                chunk = schema.AgentMessageChunk(content=schema.TextContentBlock(text=text))
                await self._client.session_update(session_id, chunk)
            if finished:
                return


def _discard_from(pipe: int) -> None:
    """Closing the pipe instead would kill a background child at its next write."""
    loop = asyncio.get_running_loop()

    def drain() -> None:
        if not os.read(pipe, 1 << 16):
            loop.remove_reader(pipe)
            os.close(pipe)

    loop.add_reader(pipe, drain)


async def _readable_or_exited(pipe: int, process: asyncio.subprocess.Process) -> None:
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    exit = asyncio.create_task(process.wait())
    exit.add_done_callback(lambda _: woken.set())
    loop.add_reader(pipe, woken.set)
    try:
        await woken.wait()
    finally:
        loop.remove_reader(pipe)
        exit.cancel()


def _is_command(block: Any) -> bool:
    """What the station adds to a prompt is meant for a model, and must never be run."""
    return block.type == "text" and "waystation" not in (block.field_meta or {})


if __name__ == "__main__":
    asyncio.run(acp.run_agent(cast(acp.Agent, ShellAgent())))
