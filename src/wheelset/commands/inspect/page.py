"""The page that `wheelset inspect --html` writes. It loads nothing, so it can be mailed or kept by CI."""

from __future__ import annotations

import base64
import hashlib
import json
from importlib.resources import files

from wheelset.commands.inspect.describe import Described

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src {style_hash}; script-src {script_hash}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>wheelset inspect</title>
<style>{style}</style>
<body>
<noscript>This page needs JavaScript. <code>wheelset inspect</code> prints the same facts as text.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"""
_SCRIPTS = ("dom.js", "treemap.js", "graph.js", "page.js")


def render_page(wheels: list[Described]) -> str:
    style = _asset("page.css")
    script = "".join(_asset(name) for name in _SCRIPTS)
    # With no "<", no name can end the element that holds the data.
    data = json.dumps(wheels, separators=(",", ":")).replace("<", "\\u003c")
    return _PAGE.format(
        style=style,
        style_hash=_policy_hash(style),
        script=script,
        script_hash=_policy_hash(script),
        data=data,
    )


def _asset(name: str) -> str:
    path = files("wheelset.commands.inspect") / "assets" / name
    return path.read_text(encoding="utf-8")


def _policy_hash(text: str) -> str:
    """The Content-Security-Policy source that allows exactly this inline text."""
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
