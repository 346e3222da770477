"""Proves that a finished set imports: in a clean environment, with the build dir out of reach."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.requirements import Requirement

from wheelset.archive.wheelfile import WheelFile
from wheelset.host import process, report, storage
from wheelset.host.errors import Problems, WheelsetError
from wheelset.target import Target, environments
from wheelset.target.python import probe_python
from wheelset.wheel.manifest import installed_path, scheme_of
from wheelset.wheel.names import normalize
from wheelset.wheel.wheel import Wheel

_SEARCH_VARIABLES = (
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "DYLD_LIBRARY_PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
)


def verify(
    files: list[WheelFile], modules: list[str], excused: set[str], target: Target, build_dir: Path
) -> None:
    """`excused` names libraries that users supply, and that this machine may lack."""
    if target.cross:
        raise WheelsetError(
            "verify cannot import what was built for another platform", "leave it out of cross builds"
        )
    env = {name: value for name, value in target.env.items() if name not in _SEARCH_VARIABLES}
    wheels, problems = [file.load() for file in files], Problems()
    with tempfile.TemporaryDirectory(prefix="wheelset-verify-") as temporary:
        python = environments.make_environment(target.python.executable, Path(temporary, "env"), env)
        site = Path(
            next(
                folder
                for folder in probe_python(str(python), env)[0].site_dirs
                if folder.endswith("site-packages")
            )
        )
        _supply_requirements(wheels, target, python, site, env)
        for file, wheel in zip(files, wheels, strict=True):
            _unpack(wheel, site, file.dist_info)
        with _out_of_reach(build_dir):
            for module in modules:
                try:
                    process.capture(
                        [python, "-I", "-c", "import sys; __import__(sys.argv[1])", module],
                        env=env,
                        cwd=Path(temporary),
                    )
                except WheelsetError as error:
                    last_line = error.problems[0][0].rpartition("\n")[2]
                    if absent := next(
                        (
                            name
                            for name in excused
                            if name in last_line and "undefined symbol" not in last_line
                        ),
                        None,
                    ):
                        report.warn(f"{module} was not verified: it needs {absent}, which this machine lacks")
                    else:
                        problems.add(
                            f"{module} does not import once it is installed: {last_line}",
                            "no wheel was written",
                        )
    problems.raise_any()
    report.step(
        f"verified {len(modules)} {'import' if len(modules) == 1 else 'imports'} in a clean environment"
    )


def _supply_requirements(
    wheels: list[Wheel], target: Target, python: Path, site: Path, env: dict[str, str]
) -> None:
    """Only what the wheels require. What the build environment has of that is linked, sparing gigabytes of downloads."""
    own = {normalize(wheel.id.name) for wheel in wheels}
    wanted = [Requirement(line) for wheel in wheels for line in wheel.metadata.all("Requires-Dist")]
    wanted = [item for item in wanted if normalize(item.name) not in own and target.installed.applies(item)]
    present = [
        str(item)
        for item in wanted
        if (found := target.installed.get(item.name))
        and found.files
        and item.specifier.contains(found.version, prereleases=True)
    ]
    for distribution in target.installed.closure(present):
        for path in distribution.files if distribution.name not in own else ():
            if (
                not path.startswith("../")
                and (distribution.site / path).is_file()
                and not (site / path).exists()
            ):
                (site / path).parent.mkdir(parents=True, exist_ok=True)
                storage.link_or_copy(distribution.site / path, site / path)
    if missing := [str(item) for item in wanted if str(item) not in present]:
        environments.install(python, missing, env, quiet=True)


def _unpack(wheel: Wheel, site: Path, dist_info: str) -> None:
    for entry in wheel.manifest:
        path = installed_path(entry.path).replace("{metadata}", dist_info, 1)
        if not scheme_of(path):
            (site / path).unlink(missing_ok=True)
            entry.content.save(site / path)
            os.chmod(site / path, 0o755 if entry.executable else 0o644)


@contextmanager
def _out_of_reach(build_dir: Path) -> Iterator[None]:
    hidden = build_dir / "scratch" / "hidden"
    hidden.mkdir(parents=True, exist_ok=True)
    folders = [
        path for path in build_dir.iterdir() if path.is_dir() and path.name not in ("scratch", "editable")
    ]
    try:
        for folder in folders:
            folder.rename(hidden / folder.name)
        yield
    finally:
        for folder in hidden.iterdir():
            folder.rename(build_dir / folder.name)
