"""The programs that stand before a compiler on its command line."""

from __future__ import annotations

from pathlib import Path

CACHES = ("ccache", "sccache")
"""Those that wheelset chooses and configures, in order of preference."""
DISTRIBUTORS = ("distcc", "icecc")
"""These compile on other machines, which have no GPU toolkit."""
CLIENTS = ("sccache", *DISTRIBUTORS)
"""These hand the work to a server, and stay small themselves."""
LAUNCHERS = (*CACHES, *DISTRIBUTORS, "buildcache")


def launcher_name(launcher: list[str]) -> str:
    """Such as "ccache". It is empty for an empty command."""
    if not launcher:
        return ""
    return Path(launcher[0]).stem
