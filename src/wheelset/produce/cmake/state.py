"""cmake.json: what the last run of CMake was given, and what it read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wheelset.host import storage
from wheelset.host.fingerprints import Fingerprints
from wheelset.produce import stored
from wheelset.produce.build_dir import BuildDir
from wheelset.produce.inputs.search import Search

FORMAT = 1
SCRIPTS = ("hook.cmake", "defines.cmake", "edits.cmake")
"""What wheelset writes in the build dir for CMake to read."""

Defines = dict[str, str | bool]


class Arguments(NamedTuple):
    """All that CMake is given, apart from the project's version. A change may leave stale values in its cache."""

    cmake: list[str | None]
    """The program's path and version, the source dir and the preset."""
    defaults: Defines
    """Cache entries that a preset, a toolchain file or the project may replace."""
    defines: Defines
    """Cache entries that are forced."""
    arguments: list[str]
    """From cmake.args and CMAKE_ARGS."""
    variables: dict[str, str]
    """The environment variables that CMake itself reads."""
    edits: dict[str, str]
    """Cache entries that somebody has changed."""


@dataclass(eq=False, repr=False)
class Surroundings:
    """What a run of CMake depended on, beyond its arguments and the files that it read."""

    globs: dict[str, list[str]] = field(default_factory=dict)
    """The patterns that it expanded and the paths that it tested, with their matches."""
    installed: list[str] = field(default_factory=list)
    """Patterns of the files that its install rules copy."""
    copied_modules: dict[str, str] = field(default_factory=dict)
    """The copies that it made of the packages' Python files, with their sources, if it read those for nothing else."""
    search: Search = field(default_factory=Search)
    """What its find commands could have found."""
    languages: list[str] = field(default_factory=list)
    toolchain: dict[str, str] = field(default_factory=dict)
    programs: dict[str, str | None] = field(default_factory=dict)
    """Where PATH leads for the names that find_program was given."""
    commit: str | None = None
    """The checkout's commit, if the project ran git."""
    descriptions: dict[str, str | None] = field(default_factory=dict)
    """What its calls of `git describe` print, which a new tag changes. A key is a command, in JSON."""
    runs_programs: bool = False
    """Whether it ran any other program, of which it is not known what it read."""
    own_variables: list[str] = field(default_factory=list)
    """The variables that the project's own files read."""
    period: list[int] = field(default_factory=lambda: [0, 0])
    """When it started and ended."""

    def as_json(self) -> dict[str, object]:
        return vars(self) | {"search": self.search.as_json()}

    @classmethod
    def from_json(cls, data: object) -> Surroundings:
        table = stored.value(data, dict)
        return cls(
            globs=stored.dict_of(table.get("globs"), list),
            installed=stored.list_of(table.get("installed"), str),
            copied_modules=stored.dict_of(table.get("copied_modules", {}), str),
            search=Search.from_json(table.get("search")),
            languages=stored.list_of(table.get("languages"), str),
            toolchain=stored.dict_of(table.get("toolchain"), str),
            programs=stored.dict_of(table.get("programs"), str | None),
            commit=stored.optional(table.get("commit"), str),
            descriptions=stored.dict_of(table.get("descriptions", {}), str | None),
            runs_programs=stored.value(table.get("runs_programs"), bool),
            own_variables=stored.list_of(table.get("own_variables"), str),
            period=stored.list_of(stored.row(table.get("period"), 2), int),
        )


@dataclass(eq=False, repr=False)
class Configured:
    """The record of a run of CMake that succeeded."""

    arguments: Arguments
    version: Defines
    inputs: Fingerprints
    """The files that CMake read, and those that it wrote outside its build dir."""
    read_variables: dict[str, str | None]
    """The environment variables that the project's files read."""
    compilers: dict[str, list[int]]
    """The size and date of each compiler."""
    library_dirs: list[str]
    version_use: str
    listing: list[str]
    """The files that the watched globs matched."""
    surroundings: Surroundings
    dirty: bool = True
    """Whether no build has finished since."""
    cache: dict[str, str] = field(default_factory=dict)
    """The cache as wheelset left it, from which edits are told."""


@dataclass(eq=False, repr=False)
class Staged:
    """The files that are in the stage before the install."""

    configured: list[str] = field(default_factory=list)
    """Those that configuring wrote."""
    is_traced: bool = True
    """False if a program that CMake ran may have written some of those, from inputs that are unknown."""
    built: dict[str, list[str]] = field(default_factory=dict)
    """Those that the build wrote without declaring them, each with the runs of steps that may have done it."""
    targets: list[str] = field(default_factory=list)
    """The targets of that build."""

    @classmethod
    def from_json(cls, data: object) -> Staged:
        table = stored.value(data, dict)
        built = stored.dict_of(table.get("built"), list)
        return cls(
            configured=stored.list_of(table.get("configured"), str),
            is_traced=stored.value(table.get("is_traced"), bool),
            built={path: stored.list_of(writers, str) for path, writers in built.items()},
            targets=stored.list_of(table.get("targets"), str),
        )


@dataclass(eq=False, repr=False)
class CMakeState:
    edits: dict[str, str] = field(default_factory=dict)
    """Edits of the cache, which outlive the cache itself."""
    watched: list[str] = field(default_factory=list)
    """Globs in which a new source file calls for configuring again."""
    written: dict[str, str] = field(default_factory=dict)
    """The files that configuring has made, with their digests."""
    rewritten: list[str] = field(default_factory=list)
    """Those of them that must be removed before CMake runs again."""
    configured: Configured | None = None
    staged: Staged = field(default_factory=Staged)
    spells_through_prefix: bool = False
    """Whether the wheel's folders are given as paths that start with the install prefix."""
    external: Fingerprints = field(default_factory=Fingerprints)
    """The sources of what ExternalProject builds."""
    sources: Fingerprints = field(default_factory=Fingerprints)
    """The sources at the last build, for generators other than Ninja."""
    search: Search = field(default_factory=Search)
    """Where its compilers searched."""
    built_at: float = 0
    """The time of that build."""

    @classmethod
    def read(cls, build_dir: BuildDir) -> CMakeState:
        """A missing or damaged file reads as not configured."""
        data = storage.load_state(_path(build_dir), FORMAT)
        try:
            return cls(
                edits=stored.dict_of(data.get("edits"), str),
                watched=stored.list_of(data.get("watched", []), str),
                written=stored.dict_of(data.get("written", {}), str),
                rewritten=stored.list_of(data.get("rewritten", []), str),
                search=Search.from_json(data.get("search", Search().as_json())),
                external=stored.fingerprints(data.get("external", {})),
                configured=_read_configured(data),
                spells_through_prefix=stored.value(data.get("spells_through_prefix", False), bool),
                staged=Staged.from_json(data.get("staged", vars(Staged()))),
                sources=stored.fingerprints(data.get("sources", {})),
                built_at=stored.value(data.get("built_at", 0.0), float),
            )
        except stored.DamagedState:
            return cls()

    def write(self, build_dir: BuildDir) -> None:
        data: dict[str, object] = {
            "edits": self.edits,
            "watched": self.watched,
            "written": self.written,
            "rewritten": self.rewritten,
            "external": self.external.saved,
        }
        if self.staged != Staged():
            data["staged"] = vars(self.staged)
        if self.spells_through_prefix:
            data["spells_through_prefix"] = True
        if configured := self.configured:
            data |= {
                "wanted": configured.arguments._asdict(),
                "version": configured.version,
                "read_variables": configured.read_variables,
                "compilers": configured.compilers,
                "library_dirs": configured.library_dirs,
                "version_use": configured.version_use,
                "listing": configured.listing,
                "dirty": configured.dirty,
                "cache": configured.cache,
                "inputs": configured.inputs.saved,
                "surroundings": configured.surroundings.as_json(),
            }
        if self.built_at:
            data |= {
                "sources": self.sources.saved,
                "search": self.search.as_json(),
                "built_at": self.built_at,
            }
        storage.save_state(_path(build_dir), FORMAT, data)


def _path(build_dir: BuildDir) -> Path:
    return build_dir.root / "cmake.json"


def _read_configured(data: Mapping[str, object]) -> Configured | None:
    if "wanted" not in data:
        return None
    wanted = stored.value(data["wanted"], dict)
    arguments = Arguments(
        cmake=stored.list_of(wanted.get("cmake"), str | None),
        defaults=stored.dict_of(wanted.get("defaults"), str | bool),
        defines=stored.dict_of(wanted.get("defines"), str | bool),
        arguments=stored.list_of(wanted.get("arguments"), str),
        variables=stored.dict_of(wanted.get("variables"), str),
        edits=stored.dict_of(wanted.get("edits"), str),
    )
    return Configured(
        arguments=arguments,
        version=stored.dict_of(data.get("version"), str | bool),
        inputs=stored.fingerprints(data.get("inputs")),
        read_variables=stored.dict_of(data.get("read_variables"), str | None),
        compilers=stored.dict_of(data.get("compilers"), list),
        library_dirs=stored.list_of(data.get("library_dirs"), str),
        version_use=stored.value(data.get("version_use"), str),
        listing=stored.list_of(data.get("listing"), str),
        # A state without them also has other defines, and so CMake runs again.
        surroundings=Surroundings.from_json(data.get("surroundings", Surroundings().as_json())),
        dirty=stored.value(data.get("dirty"), bool),
        cache=stored.dict_of(data.get("cache"), str),
    )
