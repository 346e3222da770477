"""`wheelset repair`: bundles and links the libraries of finished wheels, and gives them their platform tag."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wheelset.commands.finished import Rewriter, ensure_record, open_wheel
from wheelset.config.model import Libraries
from wheelset.config.settings import Settings
from wheelset.host.errors import WheelsetError
from wheelset.host.storage import Outputs
from wheelset.link.binaries import ignore_globs
from wheelset.link.finished import as_recorded, stated_platform
from wheelset.link.machine import Machine
from wheelset.link.options import LinkOptions, Strip
from wheelset.link.search import Reach, Search
from wheelset.link.systems import system_for
from wheelset.pack.finish import FinishOptions, finish
from wheelset.target import Platform, Target, resources
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet, parts_among


@dataclass(frozen=True)
class RepairOptions:
    exclude: list[str]
    ignore: list[str]
    platform_tag: str | None
    only_that_tag: bool
    strip: bool
    clear_execstack: bool


def repair_wheels(
    paths: list[Path], folder: Path, options: RepairOptions, settings: Settings, env: Mapping[str, str]
) -> list[Path]:
    """Wheels that pin each other are repaired as a set, so that a part's libraries are linked and not copied."""
    target = Target.probe(None, env)
    wheels = [open_wheel(path) for path in paths]
    parts = {wheel: parts_among(wheel, wheels) for wheel in wheels}
    parts_first = sorted(wheels, key=lambda wheel: len(parts[wheel]))
    with Outputs(folder) as outputs, tempfile.TemporaryDirectory(prefix="wheelset-") as scratch:
        writer = Rewriter(outputs, settings, env)
        for index, wheel in enumerate(parts_first):
            _ignore(wheel, options.ignore)
            link_options = LinkOptions(
                search=_search(wheel, options, target),
                scratch=Path(scratch, str(index)),
                threads=resources.cpu_limit(),
                strip=Strip.DISCARD_SYMBOLS if options.strip else Strip.NOTHING,
                only_requested_tag=options.only_that_tag,
            )
            finish(WheelSet.around(wheel, parts[wheel]), FinishOptions(link_options), writer)
    return outputs.paths


def _ignore(wheel: Wheel, globs: list[str]) -> None:
    """The globs go in the build record, so that later commands take the same files for data."""
    if added := ignore_globs(wheel, globs):
        record = ensure_record(wheel)
        record.ignore = [glob for glob in record.ignore if glob not in added] + added


def _search(wheel: Wheel, options: RepairOptions, target: Target) -> Search:
    system = system_for(_platform_of(wheel, target))
    search = Search(
        system=system,
        machine=Machine.with_search_variable(target, system),
        reach=Reach.BUNDLE,
        libraries=Libraries(clear_execstack=options.clear_execstack),
        excluded=options.exclude,
        platform_tag=options.platform_tag,
    )
    return as_recorded(search, wheel)


def _platform_of(wheel: Wheel, target: Target) -> Platform:
    platform = stated_platform(wheel)
    if platform is None:
        raise WheelsetError(
            f"{wheel.id.filename} is not tagged for a platform, so there is nothing to repair", "leave it out"
        )
    # A plain linux tag does not say which C library it means, and wheels are repaired where they were built.
    if platform.os == "linux" and platform.version == (0, 0):
        return platform._replace(libc=target.host.libc or "glibc")
    return platform
