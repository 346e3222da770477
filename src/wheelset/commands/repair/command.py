"""The order of a repair: link and write each wheel, check them all, then publish them together."""

from __future__ import annotations

import posixpath
import tempfile
from collections.abc import Mapping
from pathlib import Path

from wheelset.commands.finished import ensure_record, open_wheel
from wheelset.commands.repair.checking import check_staged
from wheelset.commands.repair.like_delocate import excluded_globs, tag_for_macos_version
from wheelset.commands.repair.like_delvewheel import place_loader
from wheelset.commands.repair.options import RepairOptions
from wheelset.commands.repair.platforms import platform_of
from wheelset.commands.repair.writer import RepairWriter
from wheelset.config.model import Libraries
from wheelset.config.settings import Settings
from wheelset.host import patterns, report
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.host.storage import Outputs
from wheelset.link.binaries import ignore_globs
from wheelset.link.finished import as_recorded
from wheelset.link.machine import Machine
from wheelset.link.options import LinkOptions, LoaderOptions, Strip
from wheelset.link.search import Reach, Search
from wheelset.link.systems import system_for
from wheelset.pack.finish import FinishOptions, finish
from wheelset.target import Platform, Target, resources
from wheelset.wheel.wheel import Wheel, WheelName
from wheelset.wheel.wheel_set import WheelSet, parts_among


@report.ending_with_summary()
def repair_wheels(
    paths: list[Path], folder: Path, options: RepairOptions, settings: Settings, env: Mapping[str, str]
) -> list[Path]:
    """Wheels that pin each other are repaired as a set, so that a part's libraries are linked and not copied."""
    target = Target.probe(None, env)
    sources = {open_wheel(path): path for path in paths}
    wheels = list(sources)
    parts = {wheel: parts_among(wheel, wheels) for wheel in wheels}
    parts_first = sorted(wheels, key=lambda wheel: len(parts[wheel]))
    with Outputs(folder) as outputs, tempfile.TemporaryDirectory(prefix="wheelset-") as scratch:
        writer = RepairWriter(outputs, wheels, options, settings, env)
        for index, wheel in enumerate(parts_first):
            _record_ignored(wheel, options.ignore)
            platform = platform_of(wheel, options.platform_tag, target.host)
            if platform is None:
                _pass_on(wheel, sources[wheel], options, writer)
                continue
            _record_outside_suppliers(wheel, options)
            link_options = LinkOptions(
                search=_search(wheel, platform, options, target),
                scratch=Path(scratch, str(index)),
                threads=resources.cpu_limit(),
                strip=Strip.DISCARD_SYMBOLS if options.strip else Strip.NOTHING,
                only_requested_tag=options.only_that_tag,
                bundle_folder=_bundle_folder(sources[wheel], options.folder_suffix),
                keep_run_paths=options.keep_run_paths,
                patcher=options.patcher,
                loader=LoaderOptions(
                    namespace_packages=[name.replace(".", "/") for name in options.namespace_packages]
                ),
            )
            old_name = wheel.id.filename
            finish(WheelSet.around(wheel, parts[wheel]), FinishOptions(link_options), writer)
            for other in wheels:
                other.rename_part(old_name, wheel.id.filename)
        check_staged(writer.staged, target, options)
    for summary in writer.summaries:
        report.add_to_summary(*summary)
    return outputs.paths


def _record_ignored(wheel: Wheel, globs: list[str]) -> None:
    """The globs go in the build record, so that later commands take the same files for data."""
    added = ignore_globs(wheel, globs)
    if globs and not added and any(patterns.matches(entry.path, globs) for entry in wheel.manifest):
        # They name a file by the path to which a part's `package` moved it.
        added = globs
    if added:
        record = ensure_record(wheel)
        record.ignore = [glob for glob in record.ignore if glob not in added] + added


def _record_outside_suppliers(wheel: Wheel, options: RepairOptions) -> None:
    """Linking adds the excluded libraries to the record, if there is one."""
    if options.allow_undefined or options.exclude or options.ignore_missing:
        record = ensure_record(wheel)
        record.allow_undefined = list(dict.fromkeys([*record.allow_undefined, *options.allow_undefined]))


def _pass_on(pure: Wheel, source: Path, options: RepairOptions, writer: RepairWriter) -> None:
    if not options.allow_pure:
        raise WheelsetError(
            f"{source.name} is not tagged for a platform and holds no binary for one, so there is nothing to repair",
            "leave it out, or pass --allow-pure-python-wheel to copy it",
        )
    if ignore_globs(pure, options.ignore):
        # Its record has changed.
        finish(WheelSet(pure), FinishOptions(), writer)
    else:
        writer.copy(source)


def _search(wheel: Wheel, platform: Platform, options: RepairOptions, target: Target) -> Search:
    system = system_for(platform)
    if options.only_dirs is None:
        machine = Machine.with_search_variable(
            target, system, options.first_dirs, program_dir=options.program_dir
        )
    else:
        machine = Machine(
            target, system, options.first_dirs, options.only_dirs, program_dir=options.program_dir
        )
    libraries = Libraries(
        clear_execstack=options.clear_execstack,
        dlopen=options.include,
        keep_names=options.keep_names,
        loader=place_loader(wheel) if options.custom_patch else None,
    )
    search = Search(
        system=system,
        machine=machine,
        reach=Reach.BUNDLE,
        libraries=libraries,
        excluded=excluded_globs(options.exclude, platform),
        ignore_missing=options.ignore_missing,
        platform_tag=options.platform_tag or tag_for_macos_version(options.macos_version, platform),
    )
    return as_recorded(search, wheel)


def _bundle_folder(source: Path, suffix: str | None) -> str | None:
    """The name is spelled as in the file's name, so that a suffix such as /lib leads into the package."""
    if suffix is None:
        return None
    folder = posixpath.normpath(WheelName.parse(source.name).name + suffix)
    top = folder.partition("/")[0]
    if top in (".", "..") or top.endswith((".dist-info", ".data")):
        raise UsageError(
            f"--lib-sdir {suffix} would put libraries in {folder}, which is outside site-packages or reserved for metadata",
            "pass a suffix for the distribution's name, such as .libs or /lib",
        )
    return folder
