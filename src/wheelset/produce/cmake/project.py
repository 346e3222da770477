"""A CMake project as one build sees it: its folders, its tools and the state of its last run."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from wheelset.config.cmake_args import MULTI_CONFIG_NINJA, generator_of
from wheelset.config.model import CMake
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.cmake import replies
from wheelset.produce.cmake.state import CMakeState
from wheelset.target import tools


@dataclass(eq=False, repr=False)
class CMakeProject:
    build: Build
    config: CMake
    source: Path
    program: tools.Tool
    ninja: str | None
    """Ninja's path, or None with another generator."""
    env: dict[str, str]
    state: CMakeState

    @classmethod
    def open(cls, build: Build, config: CMake, versions: str) -> CMakeProject:
        """Find the tools and read the state. `versions` says which versions of CMake will do."""
        source = build.path(config.source_dir)
        if not (source / "CMakeLists.txt").is_file():
            raise WheelsetError(
                f"there is no CMakeLists.txt in {source}",
                "under [tool.wheelset], set cmake.source-dir to the folder that has it, "
                "or write cmake = false",
            )
        program = build.tool("cmake", versions, "this project")

        env = dict(build.toolchain.env)
        # A packager's DESTDIR would send what a subproject installs out of the build dir.
        env.pop("DESTDIR", None)
        generator = generator_of(config, env)
        if config.extra_build_types and generator != MULTI_CONFIG_NINJA:
            raise WheelsetError(
                f'several build types need the generator "{MULTI_CONFIG_NINJA}", and "{generator}" is chosen',
                "do not choose a generator, or remove cmake.extra-build-types",
            )
        env["CMAKE_GENERATOR"] = generator
        ninja = None
        if "Ninja" in generator:
            ninja = build.tool("ninja", tools.NINJA, "this project").path
            # Presets and subprojects look for Ninja by themselves.
            env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), os.path.dirname(ninja)])
        return cls(build, config, source, program, ninja, env, CMakeState.read(build.build_dir))

    @property
    def folder(self) -> Path:
        """CMake's own build dir."""
        return self.build.build_dir.cmake

    def file_api(self) -> replies.FileApi:
        return replies.FileApi(self.folder, self.source, self.build_type())

    def build_type(self) -> str:
        """The build type that CMake settled on, which a preset or the project may have chosen."""
        return replies.read_report(self.folder).get("CMAKE_BUILD_TYPE") or self.build.plan.settings.build_type

    def build_types(self) -> list[str]:
        """All that are built and installed, in that order."""
        return list(dict.fromkeys([self.build_type(), *self.config.extra_build_types]))

    def save_state(self) -> None:
        """Save the state after running CMake or a build, which may itself run CMake.

        The cache as it now is counts as unedited.
        """
        assert self.state.configured
        cache = replies.read_cache(self.folder)
        self.state.configured.cache = {name: entry.value for name, entry in cache.items()}
        self.state.write(self.build.build_dir)
