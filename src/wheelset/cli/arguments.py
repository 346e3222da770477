"""The commands, and the arguments that each one takes."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable, Iterable
from typing import NamedTuple

from wheelset.config.settings import WHEEL_SETTINGS, Settings

PATCHERS = ("patchelf", "lief-patchelf", "none")
ZIP_LEVELS = tuple("0123456789")


class Command(NamedTuple):
    module: str
    """The module of `wheelset.cli` that has a function with the command's name."""
    add_arguments: Callable[[ArgumentParser], None]
    summary: str
    example: str
    """Arguments for the example in its help."""

    @property
    def takes_settings(self) -> bool:
        return self.module == "project"


def destination_of(name: str) -> str:
    """The attribute in which the parser stores a setting's flag: a boolean, or a list of the values given."""
    return f"flag:{name}"


def _add_project(parser: ArgumentParser) -> None:
    parser.add_argument("dir", nargs="?", default=".", metavar="DIR", help="the project's folder")
    _add_settings(parser, Settings.keys, "a setting or one of the project's options")


def _add_wheel_settings(parser: ArgumentParser) -> None:
    _add_settings(parser, WHEEL_SETTINGS, "a setting")


def _add_settings(parser: ArgumentParser, names: Iterable[str], what_it_sets: str) -> None:
    parser.add_argument(
        "-C", "--config-setting", action="append", default=[], metavar="NAME=VALUE", help=what_it_sets
    )
    group = parser.add_argument_group(
        "settings",
        "Each is also -C NAME=VALUE and the variable WHEELSET_NAME. A switch also takes --NAME=false.",
    )
    for name in names:
        key = Settings.keys[name]
        flags = [f"--{name}"]
        if key.short:
            flags.append(key.short)
        text = key.help.replace("`", "")
        if key.separator:
            text += " Repeatable."
        if name == "variant":
            text += " For build and plan: repeatable, or all."
            group.add_argument(*flags, action="append", default=[], help=text)
        elif key.type is bool:
            group.add_argument(*flags, dest=destination_of(name), action=BooleanOptionalAction, help=text)
        else:
            # Not argparse's `choices`: the setting checks its own value, in any case and with a hint.
            metavar = "|".join(key.choices) or "VALUE"
            group.add_argument(*flags, dest=destination_of(name), action="append", metavar=metavar, help=text)


def _add_pythons(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--python",
        action="append",
        default=[],
        metavar="VERSION|PATH",
        help="build for this Python, in a cached environment; repeatable",
    )


def _add_matrix(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--torch",
        action="append",
        default=[],
        metavar="VERSION",
        help="build against this torch, in a cached environment; repeatable",
    )
    parser.add_argument(
        "--matrix",
        action="store_true",
        help="every cell of [tool.wheelset.matrix]; --python, --variant, --torch and --target then pick among them",
    )
    parser.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="STORE",
        help="only the wheels that this folder or index lacks; repeatable",
    )


def _build(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--out-dir", metavar="DIR", help="where to write; dist in the project by default"
    )
    parser.add_argument("--sdist", action="store_true", help="write only the sdist")
    _add_pythons(parser)
    _add_matrix(parser)
    _add_project(parser)


def _plan(parser: ArgumentParser) -> None:
    _add_json(parser)
    _add_pythons(parser)
    _add_matrix(parser)
    _add_project(parser)


def _install(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--python",
        metavar="PATH",
        help="the environment to build in and install into; wheelset's own by default",
    )
    parser.add_argument("--no-deps", action="store_true", help="do not install the project's requirements")
    _add_project(parser)


def _develop(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--refresh", action="store_true", help="only rebuild the files of an earlier editable install"
    )
    _install(parser)


def _add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _add_wheels(parser: ArgumentParser) -> None:
    parser.add_argument("wheels", nargs="+", metavar="WHEEL")


def _check(parser: ArgumentParser) -> None:
    _add_wheels(parser)
    _add_json(parser)
    parser.add_argument("--pypi", action="store_true", help="add PyPI's upload rules")
    parser.add_argument("--max-size", metavar="SIZE", help="the largest size, in place of PyPI's 100 MiB")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="PATTERN", help="a library that users supply"
    )
    _add_allow_undefined(parser)
    parser.add_argument(
        "--against",
        action="append",
        default=[],
        metavar="WHEEL_OR_FOLDER",
        help="a dependency that it must load with: a wheel, or a folder of wheels or installed packages; repeatable",
    )
    _add_settings(parser, ["quiet"], "a setting")


def _add_allow_undefined(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--allow-undefined",
        action="append",
        default=[],
        metavar="PATTERN",
        help="a symbol that something outside the wheel defines at run time",
    )


def _doctor(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the installed distribution")
    parser.add_argument(
        "--python", metavar="VERSION|PATH", help="the environment to examine; wheelset's own by default"
    )
    _add_json(parser)


def _repair(parser: ArgumentParser) -> None:
    _add_wheels(parser)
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
        "-e",
        "--exclude",
        "--no-dll",
        action="append",
        default=[],
        metavar="PATTERN",
        help="a library never to bundle",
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
    _add_allow_undefined(parser)
    _add_auditwheel_flags(parser)
    _add_delvewheel_flags(parser)
    _add_delocate_flags(parser)
    _add_wheel_settings(parser)


def _add_auditwheel_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-L",
        "--lib-sdir",
        metavar="SUFFIX",
        help="bundle libraries in the distribution's name followed by this; .libs by default",
    )
    parser.add_argument(
        "--ldpaths",
        metavar="DIR[:DIR]",
        help="search here instead of LD_LIBRARY_PATH and the system's folders; AUDITWHEEL_LD_LIBRARY_PATH comes first",
    )
    parser.add_argument("--no-update-tags", action="store_true", help="keep the platform tag that it has")
    parser.add_argument(
        "-z",
        "--zip-compression-level",
        choices=ZIP_LEVELS,
        metavar="0-9",
        help="compress every file again at this level of zlib; AUDITWHEEL_ZIP_COMPRESSION_LEVEL by default",
    )
    parser.add_argument(
        "--disable-isa-ext-check", action="store_true", help="accept binaries that need x86-64-v2 or higher"
    )
    parser.add_argument(
        "--allow-pure-python-wheel", action="store_true", help="copy a pure wheel instead of refusing it"
    )
    parser.add_argument(
        "--patcher", choices=PATCHERS, help="what edits ELF files; AUDITWHEEL_PATCHER or patchelf by default"
    )


def _add_delvewheel_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "as in delvewheel", "Lists are repeatable, and separated by ; or as in PATH."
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
    group.add_argument(
        *("--ignore-existing", "--ignore-in-wheel", "--with-mangle"),
        *("--analyze-existing", "--analyze-existing-exes", "--no-diagnostic"),
        action="store_true",
        help="no effect, since this is always done",
    )
    group.add_argument("--extract-dir", metavar="DIR", help="no effect, since no wheel is unpacked")


def _add_delocate_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("as in delocate-wheel")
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


def _split(parser: ArgumentParser) -> None:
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
    _add_wheel_settings(parser)


def _edit(parser: ArgumentParser) -> None:
    _add_wheels(parser)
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
    parser.add_argument(
        "--gpu-archs",
        action="append",
        default=[],
        metavar="LIST",
        help='keep only the CUDA code that these GPUs would run, such as "9.0;10.0" (experimental)',
    )
    parser.add_argument(
        "--gpu-optional",
        action="append",
        default=[],
        metavar="GLOB",
        help="kernels or binaries that need not have code for each of those GPUs; repeatable",
    )
    parser.add_argument(
        "--gpu-compress",
        action="store_true",
        help="recompress the CUDA code with zstd, which needs the driver of CUDA 12.4 (experimental)",
    )
    _add_wheel_settings(parser)


def _index(parser: ArgumentParser) -> None:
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
    _add_json(parser)
    _add_settings(parser, ["quiet"], "a setting")


def _init(parser: ArgumentParser) -> None:
    parser.add_argument("dir", nargs="?", default=".", metavar="DIR", help="the project's folder")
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


def _inspect(parser: ArgumentParser) -> None:
    _add_wheels(parser)
    _add_json(parser)
    parser.add_argument("--html", metavar="FILE", help="write one self-contained page")


def _diff(parser: ArgumentParser) -> None:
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
    _add_json(parser)


def _ci(parser: ArgumentParser) -> None:
    parser.add_argument("service", choices=("github",))
    parser.add_argument("dir", nargs="?", default=".", metavar="DIR", help="the project's folder")
    parser.add_argument(
        "--shards",
        type=int,
        default=1,
        metavar="N",
        help="compile each job on N runners, and join their objects",
    )


def _completion(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


COMMANDS = {
    "build": Command(
        "project",
        _build,
        "build a project's release wheels, or its sdist",
        "--variant all --python 3.11 --python 3.12",
    ),
    "plan": Command(
        "project",
        _plan,
        "show what would be built, and where each value came from",
        "--variant cu13 --verbose",
    ),
    "develop": Command("project", _develop, "install a project as editable", "--precompiled auto"),
    "install": Command("project", _install, "build a project and install every part", "-C USE_MPI=on"),
    "clean": Command("project", _add_project, "remove a project's build dirs", "path/to/project"),
    "init": Command("init", _init, "write the configuration, from a setup.py if there is one", "--dry-run"),
    "check": Command(
        "check",
        _check,
        "check that wheels are valid, loadable and truthfully tagged",
        "--pypi dist/*.whl",
    ),
    "repair": Command(
        "rewrite",
        _repair,
        "bundle and link libraries, and set the platform tag",
        "-w wheelhouse --exclude 'libcudnn*' dist/*.whl",
    ),
    "split": Command(
        "rewrite",
        _split,
        "split one wheel into several",
        "ember-1.0-*.whl --part 'libember=ember/lib/**,ember/include/**'",
    ),
    "edit": Command(
        "rewrite",
        _edit,
        "give wheels a new name, version, tag or requirement",
        "dist/*.whl --local none -o upload",
    ),
    "index": Command(
        "index", _index, "add wheels and sdists to a static package index", "dist -o site --keep-nightlies 14"
    ),
    "inspect": Command(
        "examine",
        _inspect,
        "show where the bytes go, and the library graph",
        "dist/*.whl --html report.html",
    ),
    "doctor": Command(
        "doctor",
        _doctor,
        "explain why an installed distribution does not import",
        "flash-attn --python .venv",
    ),
    "diff": Command(
        "examine", _diff, "show what differs between two wheels or sets", "old/ember-1.0-*.whl dist"
    ),
    "ci": Command(
        "ci", _ci, "print a workflow that releases the matrix", "github > .github/workflows/release.yml"
    ),
    "completion": Command(
        "completion", _completion, "print a shell's completion script", "bash >> ~/.bashrc"
    ),
}
