"""The command line. Only the chosen command's arguments are declared, so that `--help` starts quickly."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable

from wheelset import __version__

Parser = argparse.ArgumentParser


def _project(parser: Parser) -> None:
    from wheelset.cli.invocation import destination_of
    from wheelset.config.settings import Settings

    parser.add_argument("dir", nargs="?", default=".", metavar="DIR", help="the project's folder")
    parser.add_argument(
        "-C",
        "--config-setting",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting or one of the project's options",
    )
    group = parser.add_argument_group(
        "settings",
        "Each is also -C NAME=VALUE and the variable WHEELSET_NAME. A switch is turned off by --NAME=false.",
    )
    for name, key in Settings.keys.items():
        flags = [f"--{name}"]
        if key.short:
            flags.append(key.short)
        text = key.help.replace("`", "")
        if name == "variant":
            group.add_argument(
                *flags, action="append", default=[], help=text + " For build and plan: repeatable, or all."
            )
        elif key.type is bool:
            group.add_argument(
                *flags, dest=destination_of(name), action=argparse.BooleanOptionalAction, help=text
            )
        else:
            metavar = "|".join(key.choices) or "VALUE"
            group.add_argument(*flags, dest=destination_of(name), action="append", metavar=metavar, help=text)


def _pythons(parser: Parser) -> None:
    parser.add_argument(
        "--python",
        action="append",
        default=[],
        metavar="VERSION|PATH",
        help="build for this Python, in a cached environment; repeatable",
    )


def _build(parser: Parser) -> None:
    parser.add_argument(
        "-o", "--out-dir", metavar="DIR", help="where to write; dist in the project by default"
    )
    parser.add_argument("--sdist", action="store_true", help="write only the sdist")
    _pythons(parser)
    _project(parser)


def _plan(parser: Parser) -> None:
    _json(parser)
    _pythons(parser)
    _project(parser)


def _install(parser: Parser) -> None:
    parser.add_argument(
        "--python",
        metavar="PATH",
        help="the environment to build in and install into; wheelset's own by default",
    )
    parser.add_argument("--no-deps", action="store_true", help="do not install the project's requirements")
    _project(parser)


def _develop(parser: Parser) -> None:
    parser.add_argument(
        "--refresh", action="store_true", help="only rebuild the files of an earlier editable install"
    )
    _install(parser)


def _json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _wheels(parser: Parser) -> None:
    parser.add_argument("wheels", nargs="+", metavar="WHEEL")


def _check(parser: Parser) -> None:
    _wheels(parser)
    _json(parser)
    parser.add_argument("--pypi", action="store_true", help="add PyPI's upload rules")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="PATTERN", help="a library that users supply"
    )


def _repair(parser: Parser) -> None:
    _wheels(parser)
    parser.add_argument(
        "-o",
        "--out-dir",
        "-w",
        "--wheel-dir",
        default="wheelhouse",
        metavar="DIR",
        help="where to write; wheelhouse by default",
    )
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="PATTERN", help="a library never to bundle"
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="GLOB",
        help="a binary in the wheel to treat as plain data",
    )
    parser.add_argument(
        "--plat", "--platform-tag", metavar="TAG", help="the tag that must be met; AUDITWHEEL_PLAT by default"
    )
    parser.add_argument("--only-plat", action="store_true", help="do not add an older tag that fits as well")
    parser.add_argument("--strip", action="store_true", help="strip symbols")
    parser.add_argument("--clear-execstack", action="store_true", help="clear the executable-stack flag")


def _split(parser: Parser) -> None:
    parser.add_argument("wheel", metavar="WHEEL")
    parser.add_argument(
        "--part",
        action="append",
        required=True,
        metavar="NAME=GLOB[,GLOB]",
        help="a part and its files; repeatable",
    )
    parser.add_argument(
        "-o", "--out-dir", default="wheelhouse", metavar="DIR", help="where to write; wheelhouse by default"
    )


def _edit(parser: Parser) -> None:
    _wheels(parser)
    parser.add_argument(
        "-o", "--out-dir", metavar="DIR", help="where to write; beside the first wheel by default"
    )
    parser.add_argument("--name", help="the new name; parts follow it")
    parser.add_argument("--version", help="the new version; the local label stays unless this has one")
    parser.add_argument("--local", metavar="LABEL", help="the new local label, or none")
    parser.add_argument("--build-tag", metavar="TAG", help="the new build tag; empty removes it")
    parser.add_argument(
        "--platform-tag", metavar="TAG", help="the new platform tag, which the binaries must meet"
    )
    parser.add_argument(
        "--add-requirement", action="append", default=[], metavar="REQUIREMENT", help="repeatable"
    )


def _init(parser: Parser) -> None:
    parser.add_argument("dir", nargs="?", default=".", metavar="DIR", help="the project's folder")
    parser.add_argument(
        "--template", choices=("cmake", "torch", "cuda"), help="the starter to write in an empty folder"
    )
    parser.add_argument(
        "-y", "--yes", action="store_true", help="do not ask before running setup.py or writing"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the change and write nothing")
    parser.add_argument(
        "--timeout", type=float, default=120, metavar="SECONDS", help="how long setup.py may run"
    )


def _inspect(parser: Parser) -> None:
    _wheels(parser)
    _json(parser)
    parser.add_argument("--html", metavar="FILE", help="write one self-contained page")


def _diff(parser: Parser) -> None:
    for name in ("a", "b"):
        parser.add_argument(
            name,
            metavar=name.upper(),
            help="a wheel, or a set: a folder, a quoted glob, or paths joined by commas",
        )
    _json(parser)


def _completion(parser: Parser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


# name: (module, arguments, summary, example)
COMMANDS: dict[str, tuple[str, Callable[[Parser], None], str, str]] = {
    "build": (
        "project",
        _build,
        "build a project's release wheels, or its sdist",
        "--variant all --python 3.11 --python 3.12",
    ),
    "plan": (
        "project",
        _plan,
        "show what would be built, and where each value came from",
        "--variant cu13 --verbose",
    ),
    "develop": ("project", _develop, "install a project as editable", "--precompiled auto"),
    "install": ("project", _install, "build a project and install every part", "-C USE_MPI=on"),
    "clean": ("project", _project, "remove a project's build dirs", "path/to/project"),
    "init": ("setup", _init, "write the configuration, from a setup.py if there is one", "--dry-run"),
    "check": (
        "wheels",
        _check,
        "check that wheels are valid, loadable and truthfully tagged",
        "--pypi dist/*.whl",
    ),
    "repair": (
        "wheels",
        _repair,
        "bundle and link libraries, and set the platform tag",
        "-w wheelhouse --exclude 'libcudnn*' dist/*.whl",
    ),
    "split": (
        "wheels",
        _split,
        "split one wheel into several",
        "ember-1.0-*.whl --part 'libember=ember/lib/**,ember/include/**'",
    ),
    "edit": (
        "wheels",
        _edit,
        "give wheels a new name, version, tag or requirement",
        "dist/*.whl --local none -o upload",
    ),
    "inspect": (
        "examine",
        _inspect,
        "show where the bytes go, and the library graph",
        "dist/*.whl --html report.html",
    ),
    "diff": ("examine", _diff, "show what differs between two wheels or sets", "old/ember-1.0-*.whl dist"),
    "completion": ("completion", _completion, "print a shell's completion script", "bash >> ~/.bashrc"),
}


def command_parser(name: str) -> Parser:
    module, declare, summary, example = COMMANDS[name]
    parser = Parser(
        prog=f"wheelset {name}",
        usage=f"wheelset {name} [DIR] [OPTION]..." if module == "project" else None,
        description=summary[0].upper() + summary[1:] + ".",
        epilog=f"example:\n  wheelset {name} {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        add_help=False,
    )
    parser.add_argument("-h", "--help", action="store_true", help="show this help")
    parser.set_defaults(command=name, module=module)
    declare(parser)
    return parser


def overview() -> str:
    rows = "".join(f"  {name:<11} {summary}\n" for name, (_, _, summary, _) in COMMANDS.items())
    return f"usage: wheelset COMMAND [OPTION]...\n\nBuilds wheels for libraries with a large native core.\n\ncommands:\n{rows}\n`wheelset COMMAND --help` has the options and an example. `wheelset --version` prints the version.\n"


def parse(argv: list[str]) -> argparse.Namespace:
    first = argv[0] if argv else ""
    if first in ("-h", "--help", "help", "--version"):
        print(f"wheelset {__version__}\n" if first == "--version" else overview(), end="")
        raise SystemExit(0)
    if first not in COMMANDS:
        _fail(f'"{first}" is not a command' if first else "name a command", first, list(COMMANDS))
    parser = command_parser(first)
    if "-h" in argv or "--help" in argv:
        print(
            parser.format_help() + (_project_options(argv[1:]) if COMMANDS[first][0] == "project" else ""),
            end="",
        )
        raise SystemExit(0)
    flags = [flag for action in parser._actions for flag in action.option_strings]
    arguments, unknown = parser.parse_known_intermixed_args(_normalize_switches(argv[1:], flags))
    if unknown:
        _fail(f"wheelset {first} does not take {unknown[0]}", unknown[0].partition("=")[0], flags)
    if COMMANDS[first][0] == "project":
        from wheelset.cli.invocation import invocation_from

        for name, value in invocation_from(arguments).flags.items():
            setattr(arguments, f"setting:{name}", value)
    return arguments


def _normalize_switches(words: list[str], flags: list[str]) -> list[str]:
    """Spell `--NAME=false` and `--NAME false` as `--no-NAME`, and their opposites as `--NAME`.

    An argparse flag with an optional value would take DIR for its value.
    """
    from wheelset.config.settings import parse_switch

    normalized = []
    remaining = list(words)
    while remaining:
        word = remaining.pop(0)
        flag, equals, value = word.partition("=")
        negation = flag.replace("--", "--no-", 1)
        if not flag.startswith("--") or flag not in flags or negation not in flags:
            normalized.append(word)
            continue
        if equals:
            is_on = parse_switch(value, flag)
        elif remaining and _is_switch_value(remaining[0]):
            is_on = parse_switch(remaining.pop(0), flag)
        else:
            is_on = True
        normalized.append(flag if is_on else negation)
    return normalized


def _is_switch_value(word: str) -> bool:
    return word.lower() in ("true", "false", "on", "off", "yes", "no", "0", "1") and not os.path.isdir(word)


def _project_options(words: list[str]) -> str:
    from pathlib import Path

    from wheelset.config.project import load_project
    from wheelset.config.rules import declared_options, spell
    from wheelset.host import report
    from wheelset.host.errors import WheelsetError

    try:
        config = load_project(
            Path(next((word for word in words if os.path.isfile(os.path.join(word, "pyproject.toml"))), "."))
        ).config
    except WheelsetError:
        return ""
    rows: list[tuple[str, ...]] = [
        (
            name,
            f"default: {spell(option.default)}",
            option.help + f" ({', '.join(option.choices)})" * bool(option.choices),
        )
        for name, option in declared_options(config).items()
    ]
    options = (
        f"\nthis project's options (-C NAME=VALUE, or the variable NAME):\n{report.table(rows)}\n"
        if rows
        else ""
    )
    return options + f"\nthis project's variants: {', '.join(config.variants)}\n" * bool(config.variants)


def _fail(message: str, word: str, known: list[str]) -> None:
    from wheelset.host import report
    from wheelset.host.errors import suggest

    report.failure([(message, suggest(word, known) or "add --help to see what it takes")])
    raise SystemExit(2)
