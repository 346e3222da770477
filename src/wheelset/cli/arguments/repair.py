"""The arguments of `repair`, which takes those of auditwheel, delvewheel and delocate too."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction

from wheelset.cli.arguments.common import add_allow_undefined, add_wheels
from wheelset.cli.arguments.settings import add_settings

PATCHERS = ("patchelf", "lief-patchelf", "none")
ZIP_LEVELS = tuple("0123456789")


def repair(parser: ArgumentParser) -> None:
    add_wheels(parser)
    parser.add_argument(
        "-o",
        "--out-dir",
        "-w",
        "--wheel-dir",
        default="wheelhouse",
        metavar="DIR",
        help="where to write; wheelhouse by default",
    )
    group = parser.add_argument_group("what to bundle, edit and tag")
    group.add_argument(
        "-e",
        "--exclude",
        "--no-dll",
        action="append",
        default=[],
        metavar="PATTERN",
        help="a library never to bundle",
    )
    group.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="GLOB",
        help="a binary in the wheel to treat as plain data",
    )
    group.add_argument(
        "--plat", "--platform-tag", metavar="TAG", help="the tag that must be met; AUDITWHEEL_PLAT by default"
    )
    group.add_argument("--only-plat", action="store_true", help="do not add an older tag that fits as well")
    group.add_argument("--strip", action="store_true", help="strip symbols")
    group.add_argument("--clear-execstack", action="store_true", help="clear the executable-stack flag")
    add_allow_undefined(group)
    add_settings(parser, "repair")
    _add_auditwheel_flags(parser)
    _add_delvewheel_flags(parser)
    _add_delocate_flags(parser)


def _add_auditwheel_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("as in auditwheel repair (Linux)")
    group.add_argument(
        "-L",
        "--lib-sdir",
        metavar="SUFFIX",
        help="bundle libraries in the distribution's name followed by this; .libs by default",
    )
    group.add_argument(
        "--ldpaths",
        metavar="DIR[:DIR]",
        help="search here instead of LD_LIBRARY_PATH and the system's folders; AUDITWHEEL_LD_LIBRARY_PATH comes first",
    )
    group.add_argument("--no-update-tags", action="store_true", help="keep the platform tag that it has")
    group.add_argument(
        "-z",
        "--zip-compression-level",
        choices=ZIP_LEVELS,
        metavar="0-9",
        help="compress every file again at this level of zlib; AUDITWHEEL_ZIP_COMPRESSION_LEVEL by default",
    )
    group.add_argument(
        "--disable-isa-ext-check", action="store_true", help="accept binaries that need x86-64-v2 or higher"
    )
    group.add_argument(
        "--allow-pure-python-wheel", action="store_true", help="copy a pure wheel instead of refusing it"
    )
    group.add_argument(
        "--patcher", choices=PATCHERS, help="what edits ELF files; AUDITWHEEL_PATCHER or patchelf by default"
    )


def _add_delvewheel_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "as in delvewheel repair (Windows)", "Lists are repeatable, and separated by ; or as in PATH."
    )
    for flags, metavar, text in (
        (["--add-path"], "DIRS", "search here for libraries first"),
        (["--include", "--add-dll"], "NAMES", "also bundle these, under their own names"),
        (["--no-mangle"], "PATTERNS", "bundle these under their own names"),
        (["--namespace-pkg"], "PACKAGES", "leave the __init__.py of these as it is"),
    ):
        group.add_argument(*flags, action="append", default=[], metavar=metavar, help=text)
    for flag, text in (
        ("--no-mangle-all", "bundle every library under its own name"),
        ("--include-symbols", "bundle the .pdb file beside each DLL"),
        ("--include-imports", "bundle the .lib file beside each DLL"),
        ("--custom-patch", "run the loader at each line `# delvewheel: patch`, and not in __init__.py"),
    ):
        group.add_argument(flag, action="store_true", help=text)
    for names in (
        ["--ignore-existing", "--ignore-in-wheel", "--with-mangle"],
        ["--analyze-existing", "--analyze-existing-exes", "--no-diagnostic"],
    ):
        group.add_argument(*names, action="store_true", help="no effect, since this is always done")
    group.add_argument("--extract-dir", metavar="DIR", help="no effect, since no wheel is unpacked")


def _add_delocate_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("as in delocate-wheel (macOS)")
    group.add_argument(
        "--require-archs",
        metavar="ARCHS",
        help="what every binary must hold, such as x86_64,arm64 or universal2",
    )
    group.add_argument(
        "--require-target-macos-version",
        metavar="VERSION",
        help="the oldest macOS that the wheel must run on",
    )
    group.add_argument("--executable-path", metavar="DIR", help="what @executable_path stands for")
    group.add_argument(
        "--ignore-missing-dependencies", action="store_true", help="leave to the user what cannot be found"
    )
    group.add_argument(
        "--sanitize-rpaths", action=BooleanOptionalAction, default=True, help="remove absolute run paths"
    )
    group.add_argument(
        "-k", "--check-archs", action="store_true", help="no effect, since this is always done"
    )
    group.add_argument(
        "-d",
        "--dylibs-only",
        action="store_true",
        help="no effect, since binaries are known by their content",
    )
