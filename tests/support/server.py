"""An HTTP server on loopback that serves a folder, and misbehaves on request."""

import base64
import re
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from support import need
from support.commands import run


class Certificate(NamedTuple):
    path: Path
    key: Path


def make_certificate(folder):
    """Make a self-signed certificate for 127.0.0.1."""
    need("openssl")
    certificate = Certificate(folder / "certificate.pem", folder / "key.pem")
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", certificate.key]
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    run("openssl", "req", "-x509", "-days", "2", *key, *subject, "-out", certificate.path)
    return certificate


class Server:
    """Serves files by name, and pages of links at / and /simple/NAME/. With a certificate it speaks https."""

    def __init__(self, folder, certificate=None, client_certificate=None):
        self.folder = folder
        # The path and headers of each request so far.
        self.requests = []
        self.ranges = True
        # How many downloads are still to be dropped halfway.
        self.cut_off = 0
        self.password = None
        # The URL of another server, to which requests for wheels are redirected.
        self.redirect_to = None
        # Answers by path, each a status, a body and headers. A list of them is used up one by one.
        self.answers = {}
        # The targets of the requests as they were sent. To a proxy, those name the host.
        self.targets = []

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.path, certificate.key)
            if client_certificate:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(client_certificate.path)
            self._http.socket = context.wrap_socket(self._http.socket, server_side=True)
            self.url = f"https://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def downloads(self):
        """The names of the wheels that were requested whole."""
        return [
            path.rpartition("/")[2]
            for path, headers in self.requests
            if path.endswith(".whl") and "Range" not in headers
        ]


class _Handler(BaseHTTPRequestHandler):
    @property
    def owner(self):
        return self.server.owner

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        """As a proxy, it opens no tunnel, so nothing leaves this machine."""
        self.owner.targets.append(f"https://{self.path.removesuffix(':443')}/")
        self._send(403)

    def do_GET(self):
        self.owner.targets.append(self.path)
        path = unquote(urlsplit(self.path).path)
        self.owner.requests.append((path, self.headers))
        index_page = re.fullmatch(r"/simple/([^/]+)/", path)
        file = self.owner.folder / path[1:]
        answer = self.owner.answers.get(path)
        if not self._is_authorized():
            self._send(401)
        elif answer:
            self._send(*(answer.pop(0) if isinstance(answer, list) else answer))
        elif self.owner.redirect_to and path.endswith(".whl"):
            self._send(302, headers={"Location": self.owner.redirect_to + quote(path)})
        elif path == "/":
            self._send_links("*")
        elif index_page:
            self._send_links(index_page[1].replace("-", "_") + "-*")
        elif file.is_file():
            self._send_file(file.read_bytes())
        else:
            self._send(404)

    def _is_authorized(self):
        if not self.owner.password:
            return True
        credentials = base64.b64encode(f"user:{self.owner.password}".encode()).decode()
        return self.headers["Authorization"] == f"Basic {credentials}"

    def _send_links(self, pattern):
        links = [f'<a href="/{quote(file.name)}">x</a>' for file in self.owner.folder.glob(pattern)]
        self._send(200, "".join(links).encode())

    def _send_file(self, data):
        requested = re.fullmatch(r"bytes=(\d*)-(\d+)", self.headers["Range"] or "")
        if self.owner.ranges and requested:
            self._send_range(data, requested[1], requested[2])
        elif self.owner.cut_off > 0:
            self.owner.cut_off -= 1
            self._send(200, data[: len(data) // 2], {"Content-Length": len(data)})
        else:
            self._send(200, data)

    def _send_range(self, data, first, last):
        if first:
            start = int(first)
            end = int(last) + 1
        else:
            # "bytes=-N" asks for the last N bytes.
            start = max(0, len(data) - int(last))
            end = len(data)
        self._send(206, data[start:end], {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}"})

    def _send(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)
