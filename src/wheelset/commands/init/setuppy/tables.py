"""The configuration that repeats one run of the old build."""

from __future__ import annotations

import os
import posixpath
from typing import NamedTuple

from wheelset.commands.init.draft import Draft, TomlTable, lookup, short_list
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.setuppy import cmake
from wheelset.commands.init.setuppy.command_lines import parse, program_name
from wheelset.commands.init.setuppy.extension_table import Surroundings
from wheelset.commands.init.setuppy.extensions import add_extensions, add_python_tag
from wheelset.commands.init.setuppy.files import Contents, add_files, files_outside_packages
from wheelset.commands.init.setuppy.generated import Generators, as_template, included_files
from wheelset.commands.init.setuppy.links import find_links
from wheelset.commands.init.setuppy.metadata import requirements_of
from wheelset.commands.init.setuppy.observed import Member, Observed, Process, builder_files, is_feature_probe
from wheelset.commands.init.setuppy.places import Places
from wheelset.commands.init.setuppy.skbuild import add_skbuild, install_folders, portable_arguments
from wheelset.wheel.names import normalize, requirement_name

# A release build strips on request, and sets run paths by itself.
_HARMLESS_EDITORS = ("strip", "ranlib", "patchelf", "install_name_tool", "chmod", "ldd", "otool", "codesign")
# `uses` asks for these.
_REQUESTED_BY_USES = ("numpy", "pybind11", "torch")


class Common(NamedTuple):
    """What is the same for every run."""

    existing: Existing
    first: Observed
    script: str
    keeps_leftovers: bool
    version_files: set[str]
    """The paths in the wheel that the translation of the version has dealt with."""
    cuda_archs: str


def translate_run(common: Common, observed: Observed, platform: str) -> Draft:
    return _RunTranslator(common, observed, platform).translate()


class _RunTranslator:
    def __init__(self, common: Common, observed: Observed, platform: str) -> None:
        self._common = common
        self._existing = common.existing
        self._observed = observed
        self._platform = platform
        self._draft = Draft()
        self._links = find_links(observed)
        # A rerun skips the tools that wrote these, and finds them where the first run left them.
        self._earlier = common.first if common.keeps_leftovers else observed
        self._generated = self._earlier["generated"] | observed["generated"]

        self._cmake_calls = cmake.cmake_calls(observed)
        self._cmake_outputs = self._find_cmake_outputs()
        folders = install_folders(observed)
        if self._cmake_calls and self._cmake_outputs:
            folders = cmake.cmake_folders(observed, self._cmake_calls)
        self._places = Places(self._existing.root, observed, folders)
        self._contents = Contents()
        self._needed: set[str] = set()
        """The generated files that the wheel or a compiler takes."""

    def translate(self) -> Draft:
        draft = self._draft
        observed = self._observed
        add_python_tag(observed, draft)
        draft.tool |= requirements_of(observed)
        self._sort_members()
        self._find_compilers_inputs()
        self._add_generators()
        self._add_cmake()
        around = Surroundings(
            self._existing.root, observed, self._places, self._needed, self._platform, self._common.cuda_archs
        )
        add_extensions(around, self._links, draft)
        self._contents.strays = [path for path in self._generated if not self._is_setuptools_own(path)]
        add_files(self._existing.root, self._contents, draft)
        self._add_requirements()
        self._note_losses()
        return draft

    def _find_cmake_outputs(self) -> cmake.CMakeOutputs | None:
        """None if wheelset cannot take CMake over. Its calls then count as any other program's."""
        if self._cmake_calls is None:
            return None
        first = self._common.first
        outputs = cmake.CMakeOutputs(first, cmake.cmake_calls(first) or self._cmake_calls)
        return outputs if outputs.is_translatable else None

    def _members(self) -> list[Member]:
        """With those that a skipped tool would have made."""
        members = {member["path"]: member for member in self._observed["members"]}
        linked = {link.member["path"] for link in find_links(self._earlier)}
        for member in self._earlier["members"]:
            if member["path"] not in linked and self._source_in_project(member) is None:
                members[member["path"]] = member
        return list(members.values())

    def _source_in_project(self, member: Member) -> str | None:
        return next((source for source in member["sources"] if source not in self._generated), None)

    def _sort_members(self) -> None:
        contents = self._contents
        linked = {link.member["path"] for link in self._links}
        from_cmake = (
            {member["path"] for member in self._cmake_outputs.members} if self._cmake_outputs else set()
        )
        for member in self._members():
            path = member["path"]
            contents.paths.append(path)
            if path in linked or path in self._common.version_files:
                continue
            source = self._source_in_project(member)
            if member["is_module"] and source is None:
                self._draft.append("require", cmake.required_module(path, self._observed["ext_suffix"]))
            if source and (path not in from_cmake or self._is_declared(path)):
                contents.kept[path] = source
            elif path not in from_cmake:
                self._add_product(member)

        for path, given in files_outside_packages(self._observed, self._draft).items():
            source = self._places.relative(given)
            if source in self._generated:
                self._needed.add(source)
                contents.made[path] = self._spell(source)
            else:
                contents.outside[path] = source

    def _is_declared(self, path: str) -> bool:
        return any(file["path"] == path for file in self._observed["files"])

    def _add_product(self, member: Member) -> None:
        source = next(iter(member["sources"]), f"{self._observed['build_lib']}/{member['path']}")
        template = as_template(self._observed, self._places, source)
        if template is None:
            self._needed.add(source)
            self._contents.made[member["path"]] = self._spell(source)
        else:
            self._draft.append("generate", {"path": member["path"], "template": template})

    def _spell(self, path: str) -> str:
        return self._places.path(path).replace(self._observed["ext_suffix"], "{python.ext-suffix}")

    def _find_compilers_inputs(self) -> None:
        relative = self._places.relative
        named = []
        folders = set()
        for link in self._links:
            named += [relative(path) for path in (*link.inputs, *(unit.source for unit in link.units))]
            for folder in map(relative, link.line.library_dirs):
                prefixes = tuple(posixpath.normpath(f"{folder}/lib{name}.") for name in link.libraries)
                self._needed.update(
                    path for path in self._generated if prefixes and path.startswith(prefixes)
                )
            for unit in link.units:
                folders.add(relative(os.path.dirname(unit.source)))
                folders.update(map(relative, unit.line.include_dirs))
        builders = builder_files(self._observed)
        candidates = [
            path for path in self._generated if not self._is_setuptools_own(path) and path not in builders
        ]
        self._needed.update(set(included_files(candidates, folders)) - self._probe_sources())
        self._needed.update(path for path in named if path in self._generated)

        missing = [
            path
            for path in named
            if path not in self._generated and not (self._existing.root / path).exists()
        ]
        # On another platform, CMake gives its outputs other names.
        missing = [path for path in missing if not self._places.path(path).startswith("{cmake}")]
        if missing:
            self._draft.blockers.append(
                f"The extensions need {short_list(sorted(set(missing)))}, which the project lacks. "
                "Add that, or generate it in [[tool.wheelset.commands]]."
            )

    def _probe_sources(self) -> set[str]:
        probes = [call for call in self._observed["processes"] if is_feature_probe(call)]
        return {
            self._places.relative(source)
            for call in probes
            for source in parse(call["argv"], call["cwd"]).sources
        }

    def _is_setuptools_own(self, path: str) -> bool:
        return ".egg-info/" in path or path.startswith((self._observed["build_lib"] + "/", "build/bdist."))

    def _add_generators(self) -> None:
        needed = {path: self._generated.get(path, "later") for path in sorted(self._needed)}
        if self._cmake_outputs:
            needed = {
                path: phase for path, phase in needed.items() if path not in self._cmake_outputs.written
            }
        if self._cmake_outputs and "build" in needed.values():
            self._draft.blockers.append(
                f"setup.py generated {short_list(list(map(self._spell, needed)), 3)} before or after it ran "
                "CMake. Generate that in CMakeLists.txt, or in [[tool.wheelset.commands]]."
            )
            return
        generators = Generators(self._existing, self._earlier, self._places, self._draft)
        skips_archives = any(link.archives for link in self._links)
        generators.add(needed, self._writing_calls(), skips_archives=skips_archives)

    def _writing_calls(self) -> list[Process]:
        calls = [call for call in self._earlier["processes"] if call["wrote"]]
        if self._cmake_outputs:
            return [call for call in calls if not call["role"].startswith("cmake")]
        return calls

    def _add_cmake(self) -> None:
        observed = self._observed
        if observed["skbuild"]:
            arguments = portable_arguments(observed, self._places, self._draft)
            add_skbuild(self._existing, observed["skbuild"], arguments, observed["package_dirs"], self._draft)
        elif self._cmake_calls and self._cmake_outputs:
            cmake.add_cmake(self._cmake_calls, self._cmake_outputs, self._places, self._draft)
            self._contents.made |= {
                path: self._spell(source) for path, source in self._cmake_outputs.copied.items()
            }
            self._contents.dropped = self._cmake_outputs.dropped
        elif (self._existing.root / "CMakeLists.txt").is_file():
            self._draft.set("cmake", False)

    def _add_requirements(self) -> None:
        """The distributions whose folders are named must be there in an isolated build."""
        lines = [*lookup(self._existing.data, "build-system.requires", []), *self._observed["setup_requires"]]
        known = {*map(requirement_name, lines)}
        tables: list[TomlTable] = self._draft.tool.get("extensions", [])
        known.update(name for table in tables for name in table.get("uses", ()) if name in _REQUESTED_BY_USES)
        self._draft.extend("build-requires", sorted(set(map(normalize, self._places.distributions)) - known))

    def _note_losses(self) -> None:
        for call in self._observed["processes"]:
            name = program_name(call["argv"][0])
            if call["role"] == "editor" and not name.endswith(_HARMLESS_EDITORS):
                self._draft.blockers.append(
                    f'setup.py ran {name} on what it had compiled. Run it in a command with stage = "after".'
                )
        has_binaries = any(member["is_binary"] for member in self._members())
        is_first = self._observed is self._common.first
        if (
            is_first
            and self._observed["extension_names"]
            and not has_binaries
            and not self._observed["skbuild"]
        ):
            self._draft.blockers.append(
                f"setup.py declares {short_list(self._observed['extension_names'])}, and its build gave no native "
                "code on this machine. Describe that build here, or run it from [[tool.wheelset.commands]]."
            )
