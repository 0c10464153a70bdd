"""Delivering over HTTP, as a job. Addresses and secrets are read from the config only here."""

import asyncio
import threading
from concurrent.futures import Future

from waystation.plugins.exporters.book import OVERDUE, Setback
from waystation.plugins.exporters.manifest import Settings, plugin
from waystation.sdk import Job, JobContext


class Post(Job[Setback | None]):
    topic = "exporters.post"
    consumer: str
    body: bytes


@plugin.job(Post)
async def post(context: JobContext, job: Post) -> Setback | None:
    exporter = context.settings(Settings).exporters.get(job.consumer)
    if exporter is None:
        return Setback("It is no longer in the config.")
    ending: Future[Setback | None] = Future()
    ending.set_running_or_notify_cancel()

    def work() -> None:
        try:
            from waystation.plugins.exporters import web

            ending.set_result(web.send(exporter, job.body))
        except Exception as error:  # Its text might hold the address.
            ending.set_result(Setback(f"The request failed: {type(error).__name__}."))

    # Not in an executor, whose threads a stopping station would wait for.
    threading.Thread(target=work, name="exporter", daemon=True).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(ending), exporter.timeout)
    except TimeoutError:
        return OVERDUE
