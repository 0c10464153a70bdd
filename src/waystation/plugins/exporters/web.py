"""One blocking request, and what its answer means. Imported late, and off the event loop."""

import os
import socket
import ssl
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib import request
from urllib.error import URLError
from urllib.parse import urlencode, urlsplit

import msgspec
from standardwebhooks import Webhook

import waystation
from waystation.contracts.sessions import RunEnded
from waystation.plugins.exporters import spans
from waystation.plugins.exporters.book import OVERDUE, Setback
from waystation.plugins.exporters.events import Event
from waystation.plugins.exporters.manifest import Exporter

PASSING = {401, 403, 404, 408, 425, 429}
"""Statuses that speak of the receiver's set-up or load, and not of the event."""
_LOCAL = {"localhost", "127.0.0.1", "::1"}


def send(exporter: Exporter, body: bytes) -> Setback | None:
    try:
        post = {"webhook": _webhook, "ntfy": _ntfy, "otlp": _otlp}[exporter.type](exporter, body)
    except ImportError:
        return Setback("The OpenTelemetry SDK is missing. Install `waystation[otel]`.")
    agent = {"User-Agent": f"waystation/{waystation.__version__}"}
    for name, value in (agent | exporter.headers).items():
        post.add_header(name, value)
    try:
        with _opener(exporter.url).open(post, timeout=exporter.timeout) as response:
            return _judge(response.status, response.headers.get("Retry-After", ""))
    except OSError as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            return OVERDUE
        return Setback(f"The receiver cannot be reached: {_name(cause)}.")


def _webhook(exporter: Exporter, body: bytes) -> request.Request:
    event, now = msgspec.json.decode(body, type=Event), datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": event.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(exporter.secret).sign(event.id, now, body.decode()),
    }
    return request.Request(exporter.url, body, headers)


def _ntfy(exporter: Exporter, body: bytes) -> request.Request:
    event, url = msgspec.json.decode(body, type=Event), urlsplit(exporter.url)
    priority = "default" if event.type == RunEnded.phase else "high"
    query = filter(None, [url.query, urlencode({"title": event.title, "priority": priority})])
    return request.Request(
        url._replace(query="&".join(query)).geturl(),
        (event.message or event.title).encode(),
        {"Content-Type": "text/plain; charset=utf-8"},
    )


def _otlp(exporter: Exporter, body: bytes) -> request.Request:
    url = urlsplit(exporter.url)
    return request.Request(
        url._replace(path=url.path.rstrip("/") or "/v1/traces").geturl(),
        spans.encode(msgspec.json.decode(body, type=list[spans.Ended])),
        {"Content-Type": "application/x-protobuf"},
    )


def _opener(url: str) -> request.OpenerDirector:
    """Without the usual handlers, it follows no redirect and raises for no status."""
    opener = request.OpenerDirector()
    opener.add_handler(request.HTTPHandler())
    opener.add_handler(request.HTTPSHandler())
    if urlsplit(url).hostname not in _LOCAL:
        opener.add_handler(request.ProxyHandler())
    return opener


def _judge(status: int, retry_after: str) -> Setback | None:
    if 200 <= status < 300:
        return None
    remark = ", and redirects are not followed" if 300 <= status < 400 else ""
    for_good = 400 <= status < 500 and status not in PASSING
    return Setback(f"The receiver answered {status}{remark}.", for_good, _seconds(retry_after))


def _seconds(retry_after: str) -> float:
    with suppress(ValueError, OverflowError):
        return float(int(retry_after))
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


def _name(cause: object) -> str:
    """In the system's own fixed words, since an exception's text may hold the address."""
    match cause:
        case ssl.SSLError():
            return f"TLS failed ({getattr(cause, 'reason', None) or type(cause).__name__})"
        case socket.gaierror():
            return "its name does not resolve"
        case OSError(errno=int(number)):
            return os.strerror(number).lower()
        case _:
            return type(cause).__name__
