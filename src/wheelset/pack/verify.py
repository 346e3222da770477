"""Proves that a finished set imports: in a clean environment, with the build dir out of reach."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.requirements import Requirement

from wheelset.host import process, report, storage
from wheelset.host.errors import Problems, WheelsetError
from wheelset.host.utf8 import python_options
from wheelset.link.linker import LinkedWheel
from wheelset.produce.build import Build
from wheelset.target import Target, environments
from wheelset.target.installed import Distribution
from wheelset.target.python import probe_python
from wheelset.wheel.names import normalize
from wheelset.wheel.unpack import unpack
from wheelset.wheel.wheel import Wheel

_SEARCH_VARIABLES = (
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "DYLD_LIBRARY_PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
)

# The words of glibc, and those of musl and dyld.
_MISSING_SYMBOL = re.compile("undefined symbol|symbol not found", re.IGNORECASE)


def verify(build: Build, linked: list[LinkedWheel]) -> None:
    target = build.plan.target
    if target.cross:
        raise WheelsetError(
            "--verify cannot import what was built for another platform", "leave out --verify in cross builds"
        )
    env = {name: value for name, value in target.env.items() if name not in _SEARCH_VARIABLES}
    wheels = [*build.prebuilt_parts.wheels.values(), *(result.wheel for result in linked)]
    modules = _modules_to_import(build, linked)
    left_to_the_system = {name for result in linked for name in result.left_to_the_system}
    problems = Problems()
    with tempfile.TemporaryDirectory(prefix="wheelset-verify-") as folder:
        python = environments.make_environment(target.python.executable, Path(folder, "env"), env)
        _install(wheels, target, python, env)
        with _out_of_reach(build.build_dir.root):
            for module in modules:
                with problems.collect():
                    _import(module, python, env, Path(folder), left_to_the_system)
    problems.raise_any()
    noun = "import" if len(modules) == 1 else "imports"
    report.step(f"verified {len(modules)} {noun} in a clean environment")


def _modules_to_import(build: Build, linked: list[LinkedWheel]) -> list[str]:
    """The extension modules, or failing those, the main wheel's packages."""
    modules = {node.module for result in linked for node in result.nodes if node.module}
    if modules or linked[-1].wheel.part:
        return sorted(modules)
    return [path.removesuffix(".py").replace("/", ".") for path in build.plan.config.packages]


def _import(module: str, python: Path, env: dict[str, str], cwd: Path, left_to_the_system: set[str]) -> None:
    try:
        process.capture(
            [python, *python_options(), "-I", "-c", "import sys; __import__(sys.argv[1])", module],
            env=env,
            cwd=cwd,
        )
    except WheelsetError as error:
        last_line = error.problems[0][0].rpartition("\n")[2]
        absent = [name for name in sorted(left_to_the_system) if name in last_line]
        if not absent or _MISSING_SYMBOL.search(last_line):
            raise WheelsetError(
                f"{module} does not import once it is installed: {last_line}",
                "fix that import error and build again; no wheel was written",
            ) from None
        report.warn(f"{module} was not verified: it needs {absent[0]}, which this machine lacks")


def _install(wheels: list[Wheel], target: Target, python: Path, env: dict[str, str]) -> None:
    """With only what the wheels require. What the build environment has of that is linked, which spares downloads."""
    interpreter, _ = probe_python(str(python), env)
    site = Path(next(folder for folder in interpreter.site_dirs if folder.endswith("site-packages")))
    own = {normalize(wheel.id.name) for wheel in wheels}
    present = []
    missing = []
    for line in [line for wheel in wheels for line in wheel.requirements]:
        requirement = Requirement(line)
        if normalize(requirement.name) in own or not target.installed.applies(requirement):
            continue
        found = target.installed.get(requirement.name)
        if found and found.files and requirement.specifier.contains(found.version, prereleases=True):
            present.append(line)
        else:
            missing.append(line)
    for distribution in target.installed.closure(present):
        if distribution.name not in own:
            _link_into(site, distribution)
    if missing:
        environments.install(python, missing, env, quiet=True)
    for wheel in wheels:
        unpack(wheel, site)


def _link_into(site: Path, distribution: Distribution) -> None:
    for path in distribution.files:
        source = distribution.site / path
        if path.startswith("../") or not source.is_file() or (site / path).exists():
            continue
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        storage.link_or_copy(source, site / path)


@contextmanager
def _out_of_reach(build_dir: Path) -> Iterator[None]:
    hidden = build_dir / "scratch" / "hidden"
    hidden.mkdir(parents=True, exist_ok=True)
    folders = [path for path in build_dir.iterdir() if path.is_dir()]
    try:
        for folder in folders:
            if folder.name not in ("scratch", "editable"):
                folder.rename(hidden / folder.name)
        yield
    finally:
        for folder in hidden.iterdir():
            folder.rename(build_dir / folder.name)
