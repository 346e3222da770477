"""Package indexes: writing one, reading its pages, and serving it as a plain web server would."""

import io
import json
import os
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from support.wheels import make_wheel
from wheelset.commands.index.additions import IndexOptions
from wheelset.commands.index.command import index_files
from wheelset.host.errors import WheelsetError

JSON_TYPE = "application/vnd.pypi.simple.v1+json"


def installer_env(empty_index):
    """Variables under which pip and uv know of no index but those on their command line, and an empty one."""
    unset = {name: None for name in os.environ if name.startswith(("PIP_", "UV_"))}
    return unset | {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": empty_index,
        "PIP_NO_CACHE_DIR": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_NO_CONFIG": "1",
        "UV_DEFAULT_INDEX": empty_index,
        "UV_NO_CACHE": "1",
    }


def add(root, *files, **options):
    changes = index_files(list(files), root, IndexOptions(**options))
    return [(change.action, change.channel, change.filename) for change in changes]


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def refusal(root, *files, **options):
    """The messages of a run that must fail, and must change nothing."""
    before = (root.exists(), contents(root))
    with pytest.raises(WheelsetError) as caught:
        add(root, *files, **options)
    assert (root.exists(), contents(root)) == before
    return str(caught.value)


def listed(root, project="demo", channel="simple"):
    """The entries of a project's JSON page, by file name."""
    page = json.loads((root / channel / project / "index.json").read_bytes())
    return {file["filename"]: file for file in page["files"]}


def plain_wheel(folder, version="1.0", name="demo", code="", **more):
    return make_wheel(folder, {f"{name}.py": code}, name, version, **more)


def split_set(folder, version="1.0", build="abc", platform="manylinux_2_28_x86_64", variant=None):
    """A main wheel and its part, with the records of a build."""
    tag = f"py3-none-{platform}"

    def wheel(name, headers="", **record):
        text = json.dumps({"format": 1, "build": build, "variant": variant, **record})
        files = {f"{name}.py": "", f"{name}-{version}.dist-info/wheelset-build.json": text}
        return make_wheel(folder, files, name, version, tag, headers)

    part = wheel("libdemo", part="libdemo")
    return wheel("demo", f"Requires-Dist: libdemo=={version}\n", parts={"libdemo": part.name}), part


def make_sdist(folder, stem="demo-1.0", files=None):
    if files is None:
        name, _, version = stem.rpartition("-")
        files = {
            "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\nRequires-Python: >=3.8\n"
        }
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(folder / f"{stem}.tar.gz", "w:gz") as archive:
        for path, text in files.items():
            info = tarfile.TarInfo(f"{stem}/{path}")
            info.size = len(text.encode())
            archive.addfile(info, io.BytesIO(text.encode()))
    return folder / f"{stem}.tar.gz"


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send_head(self):
        self.server.requests.append(unquote(self.path))
        if self.server.gives_json and self.path.endswith("/"):
            self.path += "index.json"
        return super().send_head()

    def guess_type(self, path):
        if path.endswith("index.json"):
            return JSON_TYPE
        return super().guess_type(path)


@contextmanager
def served(folder, gives_json=False):
    """The standard library's file server on loopback. It has a `url`, and the paths of its `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests = []
        server.gives_json = gives_json
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
