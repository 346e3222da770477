"""`wheelset ci`."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from wheelset.commands.ci.github import MOST_JOBS, workflow
from wheelset.host.errors import UsageError


def ci(arguments: Namespace) -> None:
    if not 1 <= arguments.shards <= MOST_JOBS:
        raise UsageError(f"--shards is {arguments.shards}", f"give a number from 1 to {MOST_JOBS}")
    # A workflow is UTF-8, whatever the console's encoding is. What it quotes of pyproject.toml must stay as it is.
    sys.stdout.buffer.write(workflow(Path(arguments.dir), arguments.shards).encode())
