"""From the words on the command line to an environment, a distribution and its parts."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from wheelset.commands.doctor.installation import record_of
from wheelset.commands.doctor.layout import top_level_names
from wheelset.host.errors import WheelsetError, nearest
from wheelset.target import Target
from wheelset.target.environments import find_python, python_in
from wheelset.target.installed import Distribution
from wheelset.wheel.names import normalize


def find_environment(python: str | None, env: Mapping[str, str]) -> Target:
    """Our own interpreter is started afresh too, since how wheelset was started has changed its module path."""
    if python is None:
        return Target.probe(sys.executable, env)
    folder = Path(os.path.abspath(python))
    if not python_in(folder).exists() and distributions_in(folder):
        # `pip install --target` makes a folder without an interpreter.
        target = Target.probe(sys.executable, env)
        target.python.site_dirs.insert(0, str(folder))
        return target
    return Target.probe(find_python(python, env), env)


def distributions_in(site: Path) -> list[Distribution]:
    """Unlike `Installed`, this keeps those that have the same name."""
    if not os.path.isdir(site) or not os.access(site, os.R_OK):
        return []
    names = sorted(name for name in os.listdir(site) if name.endswith((".dist-info", ".egg-info")))
    return [Distribution(site / name) for name in names]


def find_distribution(name: str, target: Target) -> Distribution:
    """`name` is a distribution's, or one that is imported."""
    found = target.installed.get(name) or _by_import_name(name, target)
    if found is None:
        hint = "install it, or name its environment with --python"
        if match := nearest(name, [distribution.name for distribution in target.installed], cutoff=0.75):
            hint = f'did you mean "{match}"? Otherwise, {hint}'
        raise WheelsetError(f'"{name}" is not installed for {target.python.executable}', hint)
    # An interrupted upgrade leaves two, and the files are those of the later one.
    namesakes = [other for other in distributions_in(found.site) if other.name == found.name]
    return max(namesakes, key=_install_order)


def members_of_set(distribution: Distribution, target: Target) -> list[Distribution]:
    """The main distribution, then those of its parts that are installed. Most have no parts."""
    record = record_of(distribution)
    main = distribution
    if record and record.part:
        owners = (other for other in target.installed if distribution.name in part_names(other))
        main = next(owners, distribution)
    parts = [target.installed.get(name) for name in part_names(main)]
    return [main, *(part for part in parts if part and part.name != main.name)]


def part_names(distribution: Distribution) -> list[str]:
    # A damaged record is reported when its own distribution is examined.
    with suppress(WheelsetError):
        if record := record_of(distribution):
            return [normalize(file_name.partition("-")[0]) for file_name in record.parts.values()]
    return []


def _install_order(distribution: Distribution) -> tuple[bool, float]:
    return bool(distribution.files), distribution.folder.lstat().st_mtime


def _by_import_name(name: str, target: Target) -> Distribution | None:
    if not all(word.isidentifier() for word in name.split(".")):
        return None
    path = name.replace(".", "/")
    # Several that hold the same module are flavours, and examining one of them shows that.
    for distribution in target.installed:
        if _holds_module(distribution, path):
            return distribution
    holders = list(_holders_of_folder(path, target))
    if len(holders) > 1:
        names = ", ".join(holder.name for holder in holders)
        raise WheelsetError(f"several distributions install into {name}", f"name one of them: {names}")
    return next(iter(holders), None)


def _holds_module(distribution: Distribution, path: str) -> bool:
    for file in distribution.files:
        if file.startswith((f"{path}/__init__.", f"{path}.")) and file.endswith((".py", ".so", ".pyd")):
            return True
    return False


def _holders_of_folder(path: str, target: Target) -> Iterator[Distribution]:
    for distribution in target.installed:
        has_files = any(file.startswith(f"{path}/") for file in distribution.files)
        if has_files or path in top_level_names(distribution):
            yield distribution
