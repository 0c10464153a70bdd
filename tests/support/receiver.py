"""An HTTP receiver on 127.0.0.1 that notes every request, and answers as the test says."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
HANG = "hang"


@dataclass
class Request:
    path: str
    headers: Message
    body: bytes

    @property
    def event(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """It holds its port from the start, but refuses connections until `open`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answers = []
        """For the next requests: a status, a status with headers, or `HANG`. After them, 200."""
        self.closing = threading.Event()
        self._thread = threading.Thread(target=self.serve_forever, args=[0.01])

    def open(self):
        self.server_activate()
        self._thread.start()

    def close(self):
        self.closing.set()
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()

    def webhook(self, more="", name="hook"):
        """The config of a webhook that leads here."""
        return (
            f'[exporters.{name}]\ntype = "webhook"\nurl = "{self.url}/{name}"\n'
            f'secret = "{SECRET}"\n{more}\n'
        )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answers.pop(0) if self.server.answers else 200
        self.server.requests.append(Request(self.path, self.headers, body))
        if answer == HANG:
            self.server.closing.wait()
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_POST()

    def log_message(self, *arguments):
        pass
