"""The arguments of the other commands for finished wheels."""

from __future__ import annotations

from argparse import ArgumentParser

from wheelset.cli.arguments.common import add_allow_undefined, add_json, add_wheels
from wheelset.cli.arguments.settings import add_settings


def check(parser: ArgumentParser) -> None:
    add_wheels(parser)
    add_json(parser)
    parser.add_argument("--pypi", action="store_true", help="add PyPI's upload rules")
    parser.add_argument("--max-size", metavar="SIZE", help="the largest size, in place of PyPI's 100 MiB")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="PATTERN", help="a library that users supply"
    )
    add_allow_undefined(parser)
    parser.add_argument(
        "--against",
        action="append",
        default=[],
        metavar="WHEEL_OR_FOLDER",
        help="a dependency that it must load with: a wheel, or a folder of wheels or installed packages; repeatable",
    )
    add_settings(parser, "check")


def split(parser: ArgumentParser) -> None:
    parser.add_argument("wheel", metavar="WHEEL", help="the wheel to split")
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
    add_settings(parser, "split")


def edit(parser: ArgumentParser) -> None:
    add_wheels(parser)
    parser.add_argument(
        "-o", "--out-dir", metavar="DIR", help="where to write; beside the first wheel by default"
    )
    identity = parser.add_argument_group("name, version, tags and requirements")
    identity.add_argument("--name", help="the new name; parts follow it")
    identity.add_argument("--version", help="the new version; the local label stays unless this has one")
    identity.add_argument("--local", metavar="LABEL", help="the new local label, or none")
    identity.add_argument("--build-tag", metavar="TAG", help="the new build tag; empty removes it")
    identity.add_argument(
        "--platform-tag", metavar="TAG", help="the new platform tag, which the binaries must meet"
    )
    identity.add_argument(
        "--add-requirement",
        action="append",
        default=[],
        metavar="REQUIREMENT",
        help="one more requirement; repeatable",
    )
    gpu = parser.add_argument_group("GPU code")
    gpu.add_argument(
        "--gpu-archs",
        action="append",
        default=[],
        metavar="ARCHS",
        help='keep only the CUDA code that these GPUs would run, such as "9.0;10.0" (experimental)',
    )
    gpu.add_argument(
        "--gpu-optional",
        action="append",
        default=[],
        metavar="GLOB",
        help="kernels or binaries that need not have code for each of those GPUs; repeatable",
    )
    gpu.add_argument(
        "--gpu-compress",
        action="store_true",
        help="recompress the CUDA code with zstd, which needs the driver of CUDA 12.4 (experimental)",
    )
    add_settings(parser, "edit")


def index(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a wheel, an sdist, or a folder of them")
    parser.add_argument("-o", "--out-dir", required=True, metavar="DIR", help="the index, new or existing")
    parser.add_argument(
        "--channel", help="the folder of DIR to list them in; by default each file's variant, or else simple"
    )
    parser.add_argument(
        "--base-url", metavar="URL", help="link to the files in this folder on the web, and do not copy them"
    )
    parser.add_argument(
        "--metadata-dir",
        metavar="DIR",
        help="with --base-url: write each wheel's .metadata file here, to be uploaded beside the wheel",
    )
    parser.add_argument("--site-url", metavar="URL", help="where the index is served, for its front page")
    parser.add_argument(
        "--keep-nightlies", type=int, metavar="N", help="drop all but the last N nightlies of these projects"
    )
    parser.add_argument(
        "--skip-existing", action="store_true", help="leave out a file whose name another file has published"
    )
    add_json(parser)
    add_settings(parser, "index")


def inspect(parser: ArgumentParser) -> None:
    add_wheels(parser)
    parser.add_argument(
        "-v",
        "--verbose",
        action="store_true",
        help="add the largest folders, and every binary's dependencies",
    )
    add_json(parser)
    parser.add_argument("--html", metavar="FILE", help="write one self-contained page")


def diff(parser: ArgumentParser) -> None:
    for name in ("a", "b"):
        parser.add_argument(
            name,
            metavar=name.upper(),
            help="a wheel, or a set: a folder, a quoted glob, or paths joined by commas",
        )
    parser.add_argument("-v", "--verbose", action="store_true", help="list the differences that are noise")
    parser.add_argument(
        "--max-growth",
        metavar="LIMIT",
        help='exit with 1 only if B is larger than A by more than this, such as 5%% or "2 MiB"',
    )
    add_json(parser)


def doctor(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the installed distribution")
    parser.add_argument(
        "--python", metavar="VERSION|PATH", help="the environment to examine; wheelset's own by default"
    )
    add_json(parser)
