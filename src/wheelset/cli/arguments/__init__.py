"""The commands, and the arguments that each one takes."""

from __future__ import annotations

from argparse import ArgumentParser
from importlib import import_module
from typing import NamedTuple


class Command(NamedTuple):
    module: str
    """The module of `wheelset.cli` that has a function with the command's name."""
    arguments: str
    """The module of this package in which a function of that name adds its arguments."""
    operands: str
    """What its usage line has before the options."""
    summary: str
    example: str
    """Arguments for the example in its help."""

    @property
    def takes_project_options(self) -> bool:
        return self.module == "project"


def add_arguments(name: str, parser: ArgumentParser) -> None:
    # The overview needs none of these modules, and a command only its own.
    module = import_module(f"wheelset.cli.arguments.{COMMANDS[name].arguments}")
    getattr(module, name)(parser)


GROUPS = {
    "start and develop": {
        "init": Command(
            "init",
            "project",
            "[DIR]",
            "write the configuration, from a setup.py if there is one",
            "--dry-run",
        ),
        "develop": Command(
            "project", "project", "[DIR]", "install a project as editable", "--precompiled auto"
        ),
        "install": Command(
            "project", "project", "[DIR]", "build a project and install every part", "-C USE_MPI=on"
        ),
        "plan": Command(
            "project",
            "project",
            "[DIR]",
            "show what would be built, and where each value came from",
            "--variant cu13 --verbose",
        ),
        "clean": Command("project", "project", "[DIR]", "remove a project's build dirs", "path/to/project"),
    },
    "release": {
        "build": Command(
            "project",
            "project",
            "[DIR]",
            "build a project's release wheels, or its sdist",
            "--variant all --python 3.11 --python 3.12",
        ),
        "check": Command(
            "check",
            "wheels",
            "WHEEL...",
            "check that wheels are valid, loadable and truthfully tagged",
            "--pypi dist/*.whl",
        ),
        "index": Command(
            "index",
            "wheels",
            "FILE... -o DIR",
            "add wheels and sdists to a static package index",
            "dist -o site --keep-nightlies 14",
        ),
        "ci": Command(
            "ci",
            "project",
            "github [DIR]",
            "print a workflow that releases the matrix",
            "github > .github/workflows/release.yml",
        ),
    },
    "change finished wheels": {
        "repair": Command(
            "rewrite",
            "repair",
            "WHEEL...",
            "bundle and link libraries, and set the platform tag",
            "-w wheelhouse --exclude 'libcudnn*' dist/*.whl",
        ),
        "split": Command(
            "rewrite",
            "wheels",
            "WHEEL --part NAME=GLOB",
            "split one wheel into several",
            "ember-1.0-*.whl --part 'libember=ember/lib/**,ember/include/**'",
        ),
        "edit": Command(
            "rewrite",
            "wheels",
            "WHEEL...",
            "give wheels a new name, version, tag or requirement",
            "dist/*.whl --local none -o upload",
        ),
    },
    "examine wheels and installs": {
        "inspect": Command(
            "examine",
            "wheels",
            "WHEEL...",
            "show where the bytes go, and the library graph",
            "dist/*.whl --html report.html",
        ),
        "diff": Command(
            "examine",
            "wheels",
            "A B",
            "show what differs between two wheels or sets",
            "old/ember-1.0-*.whl dist",
        ),
        "doctor": Command(
            "doctor",
            "wheels",
            "NAME",
            "explain why an installed distribution does not import",
            "flash-attn --python .venv",
        ),
    },
    "set up a shell": {
        "completion": Command(
            "completion",
            "shell",
            "bash|zsh|fish",
            "print a shell's completion script",
            "bash >> ~/.bashrc",
        ),
    },
}
"""The commands, under the headings of the overview."""

COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
