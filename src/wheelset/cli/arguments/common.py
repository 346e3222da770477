"""Arguments that several commands take."""

from __future__ import annotations

from argparse import ArgumentParser, _ActionsContainer


def add_dir(parser: ArgumentParser) -> None:
    parser.add_argument(
        "dir", nargs="?", default=".", metavar="DIR", help="the project's folder; the current one by default"
    )


def add_wheels(parser: ArgumentParser) -> None:
    parser.add_argument("wheels", nargs="+", metavar="WHEEL", help="a wheel, or a folder of them")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_allow_undefined(group: _ActionsContainer) -> None:
    group.add_argument(
        "--allow-undefined",
        action="append",
        default=[],
        metavar="PATTERN",
        help="a symbol that something outside the wheel defines at run time",
    )
