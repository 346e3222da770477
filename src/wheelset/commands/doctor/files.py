"""Whether a distribution's files are still those that it installed, and those that Python will import."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from wheelset.commands.check.verdict import ERROR, NOTE, WARNING, Finding
from wheelset.commands.doctor.installation import Installation, is_repackaged, label_of
from wheelset.commands.doctor.layout import editable_folders, is_incidental
from wheelset.commands.doctor.lookup import distributions_in
from wheelset.commands.doctor.wording import some
from wheelset.link.graph import Node
from wheelset.target import Target
from wheelset.target.installed import Distribution
from wheelset.target.python import abi_of_suffix
from wheelset.wheel.content import Content, record_hash

_NATIVE = re.compile(r"\.(so(\.\d[^/]*)?|dylib|dll|pyd)$")
# Container images often drop these to save space, and careless wheels put them at the top.
_DISPENSABLE = re.compile(r"(^|/)(tests?|docs?|examples?|benchmarks?)/")


def check_files(installation: Installation, target: Target) -> Iterator[Finding]:
    distribution = installation.distribution
    recorded = _recorded(distribution)
    explained: set[str] = set()
    for other in distributions_in(distribution.site):
        if other.folder == distribution.folder:
            continue
        shared = [path for path in _recorded(other) if path in recorded]
        if finding := _overlap(installation, other, shared):
            yield finding
        # Which of the two wrote a namespace's __init__.py last makes no difference.
        explained.update(shared)
    yield from _missing(installation, recorded)
    if not is_repackaged(distribution):
        yield from _changed(installation, [path for path in recorded if path not in explained])
    yield from _unreadable(distribution, recorded)
    yield from _lost_editable(installation)
    yield from _hidden_packages(installation, target)
    if not distribution.files:
        yield Finding(
            NOTE,
            "no-record",
            f"{installation.label} has no RECORD, so deleted and changed files go unnoticed",
            "install it from a wheel to have them checked",
        )


def check_damage(installation: Installation, binaries: list[Node]) -> Iterator[Finding]:
    """Modules and libraries that could not be read. One that is as it was shipped may be data, or a linker script."""
    readable = {node.path for node in binaries if node.wheel is installation.wheel}
    damaged = []
    for entry in installation.wheel.manifest:
        if entry.path in readable or not _NATIVE.search(entry.path):
            continue
        digest = installation.distribution.files.get(entry.path, "")
        if abi_of_suffix(entry.path) or _differs(entry.content, digest):
            damaged.append(entry.path)
    if damaged:
        level = ERROR if any(map(_is_code, damaged)) else WARNING
        message = f"no dynamic loader can read {some(damaged)}, as after a full disk or an interrupted copy"
        yield Finding(level, "damaged-binary", message, installation.reinstall)


def _differs(content: Content, digest: str) -> bool:
    if not digest.startswith("sha256="):
        return False
    actual = content.sha256()
    # Some build tools spell the hash in hexadecimal.
    return digest.rstrip("=") not in (record_hash(actual), f"sha256={actual.hex()}")


def _recorded(distribution: Distribution) -> dict[str, str]:
    """Paths that leave the site folder are skipped, since `pip install --target` records them wrongly."""
    files = distribution.files.items()
    return {
        path: digest for path, digest in files if not (path.startswith(("../", "/")) or is_incidental(path))
    }


def _is_code(path: str) -> bool:
    if _DISPENSABLE.search(path):
        return False
    return path.endswith(".py") or _NATIVE.search(path) is not None


def _overlap(installation: Installation, other: Distribution, shared: list[str]) -> Finding | None:
    own = installation.distribution
    if other.name == own.name and other.folder.suffix == own.folder.suffix:
        return Finding(
            WARNING,
            "two-versions",
            f"{label_of(other)} and {installation.label} are both listed as installed, "
            "so their files may be mixed",
            f"run `pip uninstall {own.name}` until none is left, then install it again",
        )
    if other.name == own.name or not _are_flavours(installation, other, shared):
        return None
    differing = [path for path in shared if own.files[path] != other.files[path]]
    return Finding(
        ERROR,
        "two-flavours",
        f"{installation.label} and {label_of(other)} are installed over each other; "
        f"both claim {some(differing or shared)}",
        f"run `pip uninstall {own.name} {other.name}`, then install only the one that you want",
    )


def _are_flavours(installation: Installation, other: Distribution, shared: list[str]) -> bool:
    """The distributions of a namespace package share its __init__.py, and are no flavours."""
    own = installation.distribution
    for loader in installation.loaders:
        if loader.owns in shared and other.folder.name.lower().startswith(tuple(loader.conflicting_dists)):
            return True
    code = [path for path in shared if _is_code(path)]
    differing = [path for path in code if own.files[path] != other.files[path]]
    if not differing:
        return False
    if any(not path.endswith("/__init__.py") for path in code):
        return True
    # Flavours may give their binaries different names, but they put them in the same package.
    return any(_has_binary_beside(own, init) and _has_binary_beside(other, init) for init in differing)


def _has_binary_beside(distribution: Distribution, init: str) -> bool:
    folder = init.rpartition("/")[0]
    neighbours = [path for path in distribution.files if path.rpartition("/")[0] == folder]
    return any(_NATIVE.search(path) for path in neighbours)


def _missing(installation: Installation, recorded: dict[str, str]) -> Iterator[Finding]:
    site = installation.distribution.site
    missing = [path for path in recorded if not os.path.exists(site / path)]
    code = [path for path in missing if _is_code(path) and not _is_compiled(site / path)]
    if code:
        message = f"{installation.label} has lost {some(code)}"
        yield Finding(ERROR, "missing-file", message, installation.reinstall)
    elif missing and not is_repackaged(installation.distribution):
        message = f"{installation.label} has lost {some(missing)}"
        yield Finding(WARNING, "missing-file", message, installation.reinstall)


def _unreadable(distribution: Distribution, recorded: dict[str, str]) -> Iterator[Finding]:
    site = distribution.site
    unreadable = [
        path for path in recorded if os.path.isfile(site / path) and not os.access(site / path, os.R_OK)
    ]
    if unreadable:
        level = ERROR if any(map(_is_code, unreadable)) else WARNING
        message = f"this user may not read {some(unreadable)}"
        yield Finding(level, "unreadable-file", message, "correct the permissions with `chmod -R a+rX`")


def _is_compiled(source: Path) -> bool:
    """Python imports bytecode that lies where its source was."""
    return source.suffix == ".py" and os.path.exists(source.with_suffix(".pyc"))


def _changed(installation: Installation, paths: list[str]) -> Iterator[Finding]:
    manifest = installation.wheel.manifest
    digests = installation.distribution.files
    changed = [path for path in paths if path in manifest and _differs(manifest[path].content, digests[path])]
    if changed:
        message = f"since {installation.label} was installed, something has changed {some(changed)}"
        yield Finding(WARNING, "changed-file", message, f"unless that was meant, {installation.reinstall}")


def _lost_editable(installation: Installation) -> Iterator[Finding]:
    root = installation.editable_root
    if root is None:
        return
    for folder in [root, *editable_folders(installation.distribution)]:
        if not folder.is_dir():
            message = f"the editable install of {installation.label} points at {folder}, which is gone"
            yield Finding(
                ERROR, "missing-file", message, "run `pip install -e` again on the project's folder"
            )
            return


def _hidden_packages(installation: Installation, target: Target) -> Iterator[Finding]:
    """Another copy of a package that comes earlier on the module path is imported in its place."""
    if installation.editable_root:
        return
    site = installation.distribution.site
    folders = [Path(folder) for folder in target.python.site_dirs]
    for init in _top_packages(installation):
        package = init.partition("/")[0]
        for folder in folders[: folders.index(site)]:
            if _is_another_copy(folder / init, site / init):
                yield Finding(
                    WARNING,
                    "shadowed-package",
                    f"`import {package}` gets {folder / package}, which comes before {site} on sys.path",
                    "remove that copy, or take its folder out of PYTHONPATH",
                )
        if _is_another_copy(Path(init), site / init):
            yield Finding(
                NOTE,
                "shadowed-package",
                f"a Python that is started in this folder imports ./{package}, not the installed package",
                "start Python in another folder",
            )


def _top_packages(installation: Installation) -> list[str]:
    paths = [entry.path for entry in installation.wheel.manifest]
    return [path for path in paths if path.partition("/")[2] == "__init__.py" and _is_code(path)]


def _is_another_copy(file: Path, installed: Path) -> bool:
    return os.path.isfile(file) and not file.samefile(installed)
