"""Calls a hook in another process, which is in UTF-8 mode."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from wheelset.host.boundary import boundary

# The frontend may have changed the import path, to isolate the build or to find a backend in the tree.
_SERVE = (
    "import sys; sys.path[:] = sys.argv[2:]; from wheelset.host.utf8_child import serve; serve(sys.argv[1])"
)


def _respelled(value: Any) -> Any:
    """Arguments as Python would have read them from a command line in UTF-8 mode."""
    if isinstance(value, Mapping):
        return {key: _respelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_respelled(item) for item in value]
    if not isinstance(value, str | os.PathLike):
        return value
    try:
        return os.fsencode(value).decode(errors="surrogateescape")
    except UnicodeEncodeError:
        # The locale cannot spell it, so it never was bytes.
        return os.fspath(value)


def call_in_child(module: str, name: str, args: object, kwargs: object) -> Any:
    """A failure has been reported by the child, and ends in the same SystemExit."""
    request = [module, name, _respelled(args), _respelled(kwargs)]
    with boundary(), tempfile.TemporaryDirectory(prefix="wheelset-") as folder:
        mailbox = Path(folder, "call.json")
        mailbox.write_text(json.dumps(request), encoding="ascii")
        with subprocess.Popen([sys.executable, "-X", "utf8", "-c", _SERVE, mailbox, *sys.path]) as child:
            try:
                status = child.wait()
            except KeyboardInterrupt:
                child.terminate()
                child.wait()
                raise
        if status:
            raise SystemExit(status)
        return json.loads(mailbox.read_bytes())


def serve(mailbox: str) -> None:
    """The child's side: make the call that the file describes, and put the result in its place."""
    module, name, args, kwargs = json.loads(Path(mailbox).read_bytes())
    result = getattr(import_module(module), name)(*args, **kwargs)
    Path(mailbox).write_text(json.dumps(result), encoding="ascii")
