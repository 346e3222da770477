"""An HTTP server on loopback that serves a folder, and misbehaves on request."""

import base64
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit


class Server:
    def __init__(self, folder):
        self.folder, self.requests = folder, []
        self.ranges, self.cut_off, self.password, self.redirect_to = True, 0, None, None
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"owner": self}))
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def downloads(self):
        """The wheels that were sent whole."""
        return [
            path.rpartition("/")[2]
            for path, headers in self.requests
            if path.endswith(".whl") and "Range" not in headers
        ]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        owner, path = self.owner, unquote(urlsplit(self.path).path)
        owner.requests.append((path, self.headers))
        if (
            owner.password
            and self.headers["Authorization"]
            != "Basic " + base64.b64encode(f"user:{owner.password}".encode()).decode()
        ):
            return self._send(401, b"")
        if owner.redirect_to and path.endswith(".whl"):
            return self._send(302, b"", Location=owner.redirect_to + quote(path))
        if match := re.fullmatch(r"/simple/([^/]+)/|/", path):
            files = owner.folder.glob(f"{match[1].replace('-', '_')}-*" if match[1] else "*")
            return self._send(200, "".join(f'<a href="/{quote(file.name)}">x</a>' for file in files).encode())
        if not (owner.folder / path[1:]).is_file():
            return self._send(404, b"")
        data = (owner.folder / path[1:]).read_bytes()
        if owner.ranges and (match := re.fullmatch(r"bytes=(\d*)-(\d+)", self.headers["Range"] or "")):
            start, end = (
                (int(match[1]), int(match[2]) + 1)
                if match[1]
                else (max(0, len(data) - int(match[2])), len(data))
            )
            return self._send(
                206, data[start:end], **{"Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}
            )
        owner.cut_off -= 1
        return self._send(200, data, len(data) // 2 if owner.cut_off >= 0 else None)

    def _send(self, status, body, length=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body[:length])
