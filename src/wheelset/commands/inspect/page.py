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


def render_page(wheels: list[Described]) -> str:
    style, script = _asset("page.css"), "".join(map(_asset, ("dom.js", "treemap.js", "graph.js", "page.js")))
    # With no "<", no name can end the element that holds the data.
    data = json.dumps(wheels, separators=(",", ":")).replace("<", "\\u003c")
    return _PAGE.format(
        style=style, script=script, data=data, style_hash=_hash(style), script_hash=_hash(script)
    )


def _asset(name: str) -> str:
    return files("wheelset.commands.inspect").joinpath("assets").joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
