"""From what the producers made to one manifest."""

from __future__ import annotations

import re
from dataclasses import replace

from wheelset.config.model import Required
from wheelset.host import patterns
from wheelset.host.errors import Problems
from wheelset.pack.link_chains import collapse_link_chains
from wheelset.produce.build import Build
from wheelset.produce.packages import report_ignored
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest

_PYTHON_SHEBANG = re.compile(rb"#! *\S*/(?:env +)?python[\d.]*(?=\s)")


def assemble(build: Build, entries: list[Entry]) -> Manifest:
    manifest = Manifest(entries)
    if build.plan.cmake and not build.precompiled:
        # A build without CMake need not import what drives it.
        from wheelset.produce.cmake.relocate import relocate

        relocate(build, build.plan.cmake, manifest)
    collapse_link_chains(manifest, build.plan.config.libraries)
    for script in [entry for entry in manifest if entry.path.startswith("{scripts}/")]:
        _use_installers_python(manifest, script)
    report_ignored(build, {entry.path for entry in manifest})
    if not build.plan.parts_alone:
        _check_required(build, manifest)
    return manifest


def _use_installers_python(manifest: Manifest, script: Entry) -> None:
    """Installers replace `#!python` with their environment's interpreter. Any other line would run another."""
    if shebang := _PYTHON_SHEBANG.match(script.content.read_at(0, 512)):
        text = b"#!python" + script.content.read()[shebang.end() :]
        manifest.replace(replace(script, content=Generated(text), copy_of=None, executable=True))


def _check_required(build: Build, manifest: Manifest) -> None:
    paths = [entry.path for entry in manifest]
    for wheel in build.prebuilt_parts.wheels.values():
        paths += [entry.moved_from or entry.path for entry in wheel.manifest]
    problems = Problems()
    for rule in build.plan.config.require:
        assert isinstance(rule, Required)
        glob = patterns.compile_glob(rule.pattern)
        if not any(glob.match(path) for path in paths):
            problems.add(
                f'tool.wheelset.require says that the wheel must hold "{rule.pattern}", and nothing matches',
                rule.hint
                or "check the pattern and the install() rules; "
                "`wheelset plan` lists the files that are packed and skipped",
            )
    if not paths and not _is_only_metadata(build):
        problems.add(
            "the wheel would hold no file, since no Python package was found and nothing was built",
            'name the package\'s folder under [tool.wheelset], as in packages = ["src/NAME"]',
        )
    problems.raise_any()


def _is_only_metadata(build: Build) -> bool:
    """Whether the project says that it has neither a package nor CMake, and names no other source of files."""
    config = build.plan.config
    if build.plan.cmake or config.extensions or config.commands or config.files or config.packages:
        return False
    return {"packages", "cmake"} <= build.plan.project.config.given().keys()
