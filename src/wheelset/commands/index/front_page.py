"""The page for people: the lines that install from each channel."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from html import escape
from importlib.resources import files

from packaging.version import Version

from wheelset.commands.index.pages import ChannelPage, Summary
from wheelset.wheel.index_files import GENERATOR

_MOST_PROJECTS = 20
_UNKNOWN_URL = "URL-OF-THIS-PAGE"

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
{generator}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Package index</title>
<style>
{style}</style>
</head>
<body>
<h1>Package index</h1>
<p>Choose a channel, and run one of its lines. Other requirements still come from your usual index.</p>
{sections}
<script>
{script}</script>
</body>
</html>
"""


def front_html(channels: Mapping[str, ChannelPage], site_url: str | None) -> str:
    """Without `site_url`, a script fills in the address at which the page is seen."""
    sections = []
    for name in sorted(channels, key=_natural_order):
        sections.append(_section(name, channels[name], site_url))
    return _PAGE.format(
        generator=GENERATOR,
        style=_asset("front.css"),
        script=_asset("front.js"),
        sections="\n".join(sections),
    )


def _natural_order(name: str) -> list[str]:
    """cu99 comes before cu128."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]


def _section(channel: str, page: ChannelPage, site_url: str | None) -> str:
    projects = sorted(page.projects.items())
    # Nobody installs a part by its name.
    shown = [(name, summary) for name, summary in projects if not summary.is_part] or projects
    folder = escape(channel)
    lines = [f'<section id="{folder}">', f'<h2><a href="{folder}/">{folder}</a></h2>']
    for name, summary in shown[:_MOST_PROJECTS]:
        link = f'<a href="{folder}/{escape(name)}/">{escape(name)}</a>'
        lines.append(f"<h3>{link} <small>{escape(summary.latest)}</small></h3>")
        lines += _commands(channel, name, summary, site_url)
    if len(shown) > _MOST_PROJECTS:
        lines.append(f'<p><a href="{folder}/">{len(shown) - _MOST_PROJECTS:,} more projects</a></p>')
    lines.append("</section>")
    return "\n".join(lines)


def _commands(channel: str, project: str, summary: Summary, site_url: str | None) -> list[str]:
    if site_url:
        url = escape(shlex.quote(f"{site_url}{channel}/"))
    else:
        url = f'<span data-channel="{escape(channel)}">{_UNKNOWN_URL}/{escape(channel)}/</span>'
    name = escape(project)
    pip_install = "pip install"
    if summary.latest and Version(summary.latest).is_prerelease:
        # pip would otherwise prefer any release on PyPI. uv takes a project from the first index that has it.
        pip_install += " --pre"
    commands = [
        f"{pip_install} {name} --extra-index-url {url}",
        f"uv pip install {name} --index {url}",
        f"uv add {name} --index {escape(channel)}={url}",
    ]
    return [f"<pre><code>{command}</code></pre>" for command in commands]


def _asset(name: str) -> str:
    path = files("wheelset.commands.index") / "assets" / name
    return path.read_text(encoding="utf-8")
