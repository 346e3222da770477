"""The arguments of the commands that work on a project."""

from __future__ import annotations

from argparse import ArgumentParser, _ArgumentGroup

from wheelset.cli.arguments.common import add_dir, add_json
from wheelset.cli.arguments.settings import add_project_settings
from wheelset.config.table import Purpose


def init(parser: ArgumentParser) -> None:
    add_dir(parser)
    parser.add_argument(
        "--template", choices=("cmake", "torch", "cuda"), help="the starter to write in an empty folder"
    )
    parser.add_argument(
        "-y", "--yes", action="store_true", help="do not ask before running setup.py or writing"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the change and write nothing")
    parser.add_argument(
        "--prove", action="store_true", help="build the old way and the new, and exit 1 if anything is lost"
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=600,
        metavar="SECONDS",
        help="how long setup.py, or each build, may run",
    )


def build(parser: ArgumentParser) -> None:
    add_dir(parser)
    parser.add_argument(
        "-o", "--out-dir", metavar="DIR", help="where to write; dist in the project by default"
    )
    choosing = add_project_settings(parser, "build")[Purpose.CHOOSING]
    choosing.add_argument("--sdist", action="store_true", help="Write only the sdist.")
    _add_cells(choosing)


def plan(parser: ArgumentParser) -> None:
    add_dir(parser)
    add_json(parser)
    _add_cells(add_project_settings(parser, "plan")[Purpose.CHOOSING])


def develop(parser: ArgumentParser) -> None:
    add_dir(parser)
    parser.add_argument(
        "--refresh", action="store_true", help="only rebuild the files of an earlier editable install"
    )
    _add_installing(parser)
    add_project_settings(parser, "develop")


def install(parser: ArgumentParser) -> None:
    add_dir(parser)
    _add_installing(parser)
    add_project_settings(parser, "install")


def clean(parser: ArgumentParser) -> None:
    add_dir(parser)
    add_project_settings(parser, "clean")


def ci(parser: ArgumentParser) -> None:
    parser.add_argument("service", choices=("github",), help="the CI service")
    add_dir(parser)
    parser.add_argument(
        "--shards",
        type=int,
        default=1,
        metavar="N",
        help="compile each job on N runners, and join their objects",
    )


def _add_cells(group: _ArgumentGroup) -> None:
    group.add_argument(
        "--python",
        action="append",
        default=[],
        metavar="VERSION|PATH",
        help="Build for this Python, in a cached environment. Repeatable.",
    )
    group.add_argument(
        "--torch",
        action="append",
        default=[],
        metavar="VERSION",
        help="Build against this torch, in a cached environment. Repeatable.",
    )
    group.add_argument(
        "--matrix",
        action="store_true",
        help="Every combination in [tool.wheelset.matrix]. --python, --variant, --torch and --target then pick among them.",
    )
    group.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="FOLDER|URL",
        help="Only the wheels that this folder or index lacks. Repeatable.",
    )


def _add_installing(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--python",
        metavar="PATH",
        help="the environment to build in and install into; wheelset's own by default",
    )
    parser.add_argument("--no-deps", action="store_true", help="do not install the project's requirements")
