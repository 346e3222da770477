"""The steps of `wheelset edit`."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from wheelset.commands.check.libraries import platform_faults
from wheelset.commands.edit.identity import NewIdentity, change_identities
from wheelset.commands.finished import Rewriter, open_wheel
from wheelset.config.settings import Settings
from wheelset.host.errors import Problems, UsageError
from wheelset.host.storage import Outputs
from wheelset.link.finished import examine, unmet_dependencies
from wheelset.pack.finish import FinishOptions, finish
from wheelset.target import Platform, Target
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet, companions_among


class GpuOptions(NamedTuple):
    archs: list[str]
    optional: list[str]
    compress: bool


def edit_wheels(
    paths: list[Path],
    folder: Path | None,
    new: NewIdentity,
    settings: Settings,
    env: Mapping[str, str],
    gpu: GpuOptions | None = None,
) -> list[Path]:
    """With no folder, the new wheels go beside the first."""
    wheels = {path: open_wheel(path) for path in paths}
    old_platforms = {wheel: wheel.id.tag.platform for wheel in wheels.values()}
    change_identities(list(wheels.values()), new)
    for path, wheel in wheels.items():
        # Pruned code cannot be had back, even if the folder was named.
        is_replaced = folder is None or (gpu is not None and folder.resolve() == path.parent.resolve())
        if is_replaced and wheel.id.filename == path.name:
            raise UsageError(
                f"the edit would overwrite {path}",
                "name another folder with -o, or change the version or build tag too",
            )
    with Outputs(folder or paths[0].parent) as outputs, ExitStack() as stack:
        if gpu:
            from wheelset.commands.edit.gpu import edit_gpus

            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="wheelset-"))
            edit_gpus(list(wheels.values()), gpu, settings, Path(scratch))
        writer = Rewriter(outputs, settings, env)
        for wheel in wheels.values():
            wheel_set = WheelSet.around(wheel, companions_among(wheel, list(wheels.values())))
            if wheel.id.tag.platform != old_platforms[wheel]:
                wheel.purelib = False
                if _promises_more(wheel, old_platforms[wheel].split(".")):
                    _check_platform_tag(wheel_set, env)
            finish(wheel_set, FinishOptions(), writer)
    return outputs.paths


def _promises_more(wheel: Wheel, old_tags: list[str]) -> bool:
    new_tags = [tag for tag in wheel.id.tag.platform.split(".") if tag not in old_tags]
    return not all(any(_implies(old, new) for old in old_tags) for new in new_tags)


def _implies(old_tag: str, new_tag: str) -> bool:
    """Whether what runs wherever the old tag promises also runs wherever the new one does."""
    old = Platform.from_tag(old_tag)
    new = Platform.from_tag(new_tag)
    if old is None or new is None or old.os != new.os or old.arch != new.arch:
        return False
    if new_tag.startswith("linux_"):
        return True
    return old.libc == new.libc and (0, 0) < old.version <= new.version


def _check_platform_tag(wheel_set: WheelSet, env: Mapping[str, str]) -> None:
    problems = Problems()
    graph = examine(wheel_set, Target.probe(None, env), problems)
    problems.raise_any()
    faults = platform_faults(graph)
    if not wheel_set.main.id.tag.platform.startswith("linux_"):
        faults += unmet_dependencies(graph)
    for fault in faults:
        problems.add(
            fault, "`wheelset check` prints the tag that fits, and `wheelset repair` bundles libraries"
        )
    problems.raise_any()
