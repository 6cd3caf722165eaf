"""What stands at the other end of a delivery, on loopback ports of the test's own."""

import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pynetdicom import AE, evt


@dataclass
class WebPeer:
    """Records each request, and answers as it is told to."""

    url: str = ""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "application/dicom+json"})
    body: bytes = b"{}"
    requests: list = field(default_factory=list)
    may_answer: threading.Event = field(default_factory=threading.Event)


@contextmanager
def web_peer():
    peer = WebPeer()
    peer.may_answer.set()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            peer.requests.append(self)
            peer.may_answer.wait()
            self.send_response(peer.status)
            for name, value in peer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(peer.body)

        do_GET = do_POST = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        peer.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield peer
        finally:
            peer.may_answer.set()
            server.shutdown()


@dataclass
class DicomPeer:
    port: int = 0
    status: int = 0
    received: list = field(default_factory=list)

    @property
    def target(self):
        return {"kind": "dimse", "host": "127.0.0.1", "port": self.port, "called_title": "ARCHIVE"}


@contextmanager
def dicom_peer(*classes):
    peer, entity = DicomPeer(), AE("ARCHIVE")
    entity.require_called_aet = True
    for sop_class in ("1.2.840.10008.1.1", *classes):
        entity.add_supported_context(sop_class)

    def store(event):
        peer.received.append(event.request.AffectedSOPClassUID)
        return peer.status

    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    peer.port = server.server_address[1]
    try:
        yield peer
    finally:
        entity.shutdown()


@contextmanager
def closed_port():
    """Held, so that nobody else has it, and not listened on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
