"""Slow work between steps. It starts after its commit, and its result is an input."""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial

from msgspec import Struct

from waystation.engine.draft import Draft, Ledger
from waystation.engine.inbox import Delivery, Inbox
from waystation.engine.ports import Host, Settings
from waystation.kernel.errors import WaystationError
from waystation.kernel.facts import Meta, new_id
from waystation.kernel.staging import Answer, Input, Packet, StartJob
from waystation.kernel.topics import Failure

log = logging.getLogger(__name__)

_CUT_OFF = Failure("indeterminate", "The station stopped during the job, which may have run.")
_CANCELLED = Failure("cancelled", "The job was cancelled.")


class OpenJob(Struct, frozen=True):
    plugin: str
    operation: str
    start: StartJob
    meta: Meta


class Jobs:
    def __init__(
        self, draft: Draft, inbox: Inbox, hosts: Mapping[str, Host], settings: Settings
    ) -> None:
        self._draft = draft
        self._inbox = inbox
        self._hosts = hosts
        self._settings = settings
        self._jobs = Ledger(draft, "jobs", OpenJob)
        self._current: dict[str, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def recover(self) -> None:
        for key, job in self._jobs.items():
            if job.start.recovery == "repeat":
                self._launch(key, job)
            else:
                self._inbox.offer(partial(self._take_result, key, job, Answer(failure=_CUT_OFF)))

    async def close(self) -> None:
        self._current.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def start(self, plugin: str, start: StartJob, meta: Meta) -> None:
        """Start a job, superseding the plugin's running one of that name."""
        key, job = f"{plugin}/{start.name}", OpenJob(plugin, new_id(8), start, meta)
        self._jobs.put(key, job)
        self._draft.after_commit(partial(self._launch, key, job))

    def cancel(self, plugin: str, name: str) -> None:
        key = f"{plugin}/{name}"
        if job := self._jobs.get(key):
            self._jobs.delete(key)
            self._inbox.post(
                plugin, Input(job.start.then, job.meta, answer=Answer(failure=_CANCELLED))
            )
            self._draft.after_commit(partial(self._abandon, key))

    def _launch(self, key: str, job: OpenJob) -> None:
        self._abandon(key)
        task = self._current[key] = asyncio.create_task(self._run(key, job))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _abandon(self, key: str) -> None:
        if task := self._current.pop(key, None):
            task.cancel()

    async def _run(self, key: str, job: OpenJob) -> None:
        def progress(note: Packet) -> None:
            self._inbox.offer(partial(self._take_progress, key, job, note))

        settings = partial(self._settings.of, job.plugin, last_good=True)
        try:
            answer = Answer(
                await self._hosts[job.plugin].job(job.start.job, job.operation, progress, settings)
            )
        except WaystationError as error:
            answer = Answer(failure=Failure.of(error))
        except (Exception, asyncio.CancelledError) as error:
            if self._current.get(key) is not asyncio.current_task():
                return  # The engine's own doing. Any other cancellation fails the job.
            log.exception("job %s failed", key)
            answer = Answer(failure=Failure("failed", f"The job raised {error!r}."))
        self._inbox.offer(partial(self._take_result, key, job, answer))

    def _is_current(self, key: str, job: OpenJob) -> bool:
        current = self._jobs.get(key)
        return current is not None and current.operation == job.operation

    def _take_progress(self, key: str, job: OpenJob, note: Packet) -> Delivery | None:
        return Delivery(job.plugin, Input(note, job.meta)) if self._is_current(key, job) else None

    def _take_result(self, key: str, job: OpenJob, answer: Answer) -> Delivery | None:
        if not self._is_current(key, job):
            return None
        self._jobs.delete(key)
        self._current.pop(key, None)
        return Delivery(job.plugin, Input(job.start.then, job.meta, answer=answer))
