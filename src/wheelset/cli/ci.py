"""`wheelset ci`."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from wheelset.commands.ci.github import workflow


def ci(arguments: Namespace) -> None:
    # A workflow is UTF-8, whatever the console's encoding is. What it quotes of pyproject.toml must stay as it is.
    sys.stdout.buffer.write(workflow(Path(arguments.dir)).encode())
