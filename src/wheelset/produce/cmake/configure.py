"""Configuring: only when something has changed, and then with the result that a clean build would have."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from wheelset.config.model import CMake
from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.fingerprints import Fingerprints, stamp_of
from wheelset.produce.build import Build
from wheelset.produce.cmake import defines, replies
from wheelset.produce.produced import list_watched
from wheelset.target import tools
from wheelset.target.cross import python_objection

FORMAT = 1
# CMake reads these only on its first run. Those that the project's own files read are found by a search.
_VARIABLES = re.compile(
    r"CMAKE_(?!BUILD_PARALLEL_LEVEL|ARGS)\w+|\w+_ROOT|(C|CXX|CPP|LD|CUDA|HIP|F)FLAGS|CC|CXX|FC|HIPCXX|CUDA(CXX|HOSTCXX|ARCHS|_HOME|_PATH)"
    r"|ROCM_(HOME|PATH)|PKG_CONFIG_\w+|TORCH_CUDA_ARCH_LIST|PYTORCH_ROCM_ARCH|ARCHFLAGS|SDKROOT"
)
_EVER_CHANGING = ("PATH", "PYTHONPATH", "PWD", "TMPDIR")


class Configuration:
    def __init__(self, build: Build, cmake: CMake, versions: str) -> None:
        self.build, self.cmake, self.folder = build, cmake, build.build_dir.cmake
        self.source = build.path(cmake.source_dir)
        if not (self.source / "CMakeLists.txt").is_file():
            raise WheelsetError(
                f"there is no CMakeLists.txt in {self.source}",
                "correct cmake.source-dir, or write cmake = false",
            )
        self.program = build.tool("cmake", versions, "this project")
        self.env = dict(build.toolchain.env)
        self.env["CMAKE_GENERATOR"] = self.env.get("CMAKE_GENERATOR") or cmake.generator or "Ninja"
        self.ninja = (
            build.tool("ninja", tools.NINJA, "this project").path
            if "Ninja" in self.env["CMAKE_GENERATOR"]
            else None
        )
        if self.ninja:
            self.env["PATH"] = os.pathsep.join(
                [self.env.get("PATH", os.defpath), os.path.dirname(self.ninja)]
            )
        self._state_file = build.build_dir.root / "cmake.json"
        self.state: dict[str, Any] = storage.load_state(self._state_file, FORMAT)
        self.inputs = Fingerprints(self.state.get("inputs"))
        self.ran = False

    @property
    def file_api(self) -> replies.FileApi:
        return replies.FileApi(self.folder, self.source, self.build.plan.settings.build_type)

    def ensure(self) -> None:
        """Configure, unless the last result still holds."""
        wanted = self._wanted()
        reason = self._difference(wanted)
        version = defines.version_defines(self.build.plan.version)
        if reason:
            self._forget_cache(wanted)
        else:
            reason = self._light_difference(version)
        if reason:
            self._run(wanted, version, reason)

    def explain(self) -> str | None:
        return self._difference(self._wanted()) or self._light_difference(
            defines.version_defines(self.build.plan.version)
        )

    def save(self, **more: Any) -> None:
        """Also takes the cache as it is now for unedited, since a build may run CMake again by itself."""
        cache = {name: entry.value for name, entry in replies.read_cache(self.folder).items()}
        self.state |= more | {"cache": cache, "inputs": self.inputs.saved}
        storage.save_state(self._state_file, FORMAT, self.state)

    def _wanted(self) -> dict[str, Any]:
        build = self.build
        soft = defines.defaults(build) | (
            {"CMAKE_MAKE_PROGRAM": Path(self.ninja).as_posix()}
            if self.ninja and not self.cmake.preset
            else {}
        )
        # Options have been read from CMAKE_ARGS already, and something stronger may have overridden them.
        users = [
            word
            for word in build.toolchain.flags("CMAKE_ARGS")
            if re.split("[:=]", word)[0] not in {f"-D{name}" for name in build.plan.options}
        ]
        arguments = [*map(build.expand, self.cmake.args), *users]
        return {
            "cmake": [*self.program, str(self.source), self.cmake.preset],
            "defaults": soft | self._cross(),
            "defines": defines.forced(build, self.cmake),
            "arguments": arguments,
            "variables": {
                name: value for name, value in sorted(self.env.items()) if _VARIABLES.fullmatch(name)
            },
            "edits": self._edits(),
        }

    def _cross(self) -> defines.Defines:
        from wheelset.produce.cmake.cross import cross_defines

        return cross_defines(self.build, self.cmake) if self.build.target.cross else {}

    def _edits(self) -> dict[str, str]:
        """What somebody has changed in the cache, with ccmake or by hand, since we configured."""
        plan, snapshot = self.build.plan, self.state.get("cache")
        edits = dict(self.state.get("edits", {}))
        if snapshot and self.state.get("wanted"):
            edits |= {
                name: entry.value
                for name, entry in replies.read_cache(self.folder).items()
                if snapshot.get(name) != entry.value
            }
        demanded = {*plan.user_defines, *(name for name, option in plan.options.items() if option.demanded)}
        edits = {name: value for name, value in edits.items() if name not in demanded}
        if edits and plan.release and not plan.settings.configure_only:
            raise WheelsetError(
                "the CMake cache has been edited, and a release must follow from the project alone:"
                + listing((f"{n}={v}" for n, v in edits.items()), 100),
                "pass these as options or defines, and discard the edits with --fresh",
            )
        if edits:
            report.note(
                "keeping these edits of the CMake cache until fresh=true:"
                + listing(f"{n}={v}" for n, v in edits.items())
            )
        return edits

    def _difference(self, wanted: dict[str, Any]) -> str | None:
        """A change that could leave a stale value in the cache."""
        last = self.state.get("wanted")
        if not last or not (self.folder / "CMakeCache.txt").exists():
            return "this build dir is not configured"
        for group in ("edits", "defines", "variables", "defaults"):
            if names := [
                name
                for name in {**last[group], **wanted[group]}
                if last[group].get(name) != wanted[group].get(name)
            ]:
                return (
                    f"{', '.join(names[:4])} {'changed' if names[0] in wanted[group] else 'is no longer set'}"
                )
        if last != wanted:
            return "CMake or its arguments changed"
        if self._compilers_changed():
            return "a compiler changed"
        if changed := self.inputs.changed():
            return f"{os.path.relpath(changed[0], self.build.plan.root)} changed"
        return next(
            (
                f"{name} changed"
                for name, value in self.state["read_variables"].items()
                if self.build.toolchain.env.get(name) != value
            ),
            None,
        )

    def _compilers_changed(self) -> bool:
        return any(stamp_of(path)[:2] != stamp for path, stamp in self.state.get("compilers", {}).items())

    def _light_difference(self, version: defines.Defines) -> str | None:
        if self.state["version"] != version:
            return "the version changed"
        watched = self.state.get("watched", [])
        return (
            "a source file was added or removed"
            if list_watched(self.build.plan.root, watched) != self.state.get("listing", [])
            else None
        )

    def _forget_cache(self, wanted: dict[str, Any]) -> None:
        """Objects stay, and Ninja compiles again only those whose command lines change."""
        last = self.state.get("wanted") or {}
        other_tools = (
            last.get("variables", {}).get("CMAKE_GENERATOR", self.env["CMAKE_GENERATOR"])
            != self.env["CMAKE_GENERATOR"]
            or self._compilers_changed()
        )
        self.state = {"edits": wanted["edits"], "watched": self.state.get("watched", [])}
        storage.save_state(self._state_file, FORMAT, self.state)
        for path in (
            [self.folder]
            if other_tools
            else [self.folder / "CMakeCache.txt", *self.folder.glob("CMakeFiles/[0-9]*.[0-9]*.[0-9]*")]
        ):
            if not path.name.endswith(".dir"):
                storage.remove_tree(path)

    def _run(self, wanted: dict[str, Any], version: defines.Defines, reason: str) -> None:
        report.step(f"configuring, because {reason}")
        root = self.build.build_dir.root
        storage.save_state(self._state_file, FORMAT, {"edits": wanted["edits"]})
        storage.write_if_changed(
            root / "hook.cmake", Path(__file__).with_name("hook.cmake").read_text(encoding="utf-8")
        )
        storage.write_if_changed(
            root / "defines.cmake", defines.cache_script(wanted["defaults"], wanted["defines"] | version)
        )
        storage.write_if_changed(root / "edits.cmake", defines.cache_script({}, wanted["edits"]))
        replies.ask_file_api(self.folder)
        (self.folder / "wheelset-report.txt").unlink(missing_ok=True)
        preset = ["--preset", self.cmake.preset] if self.cmake.preset else []
        command: list[str | Path] = [
            self.program.path,
            *preset,
            "-S",
            self.source,
            "-B",
            self.folder,
            "-C",
            root / "defines.cmake",
            *wanted["arguments"],
        ]
        command += ["-C", root / "edits.cmake"] if wanted["edits"] else []
        hint = "fresh=true discards the edits of the cache" if wanted["edits"] else self._missing_piece()
        process.run(command, what="configuring with CMake", env=self.env, cwd=self.source, hint=hint)
        self.ran = True
        self._remember(wanted, version)

    def _missing_piece(self) -> str | None:
        try:
            self.build.toolchain.compiler("CXX")
        except WheelsetError as error:
            return "; ".join(filter(None, error.problems[0]))
        if objection := python_objection(self.build.target):
            return f"if the project uses Python's headers, {objection[1]}"
        empty = self.build.plan.checkout.empty_submodules() if self.build.plan.checkout else []
        return (
            f"the submodule {empty[0]} is empty; run `git submodule update --init --recursive`"
            if empty
            else None
        )

    def _remember(self, wanted: dict[str, Any], version: defines.Defines) -> None:
        api, root = self.file_api, self.build.build_dir.root
        presets = (
            [str(self.source / name) for name in ("CMakePresets.json", "CMakeUserPresets.json")]
            if self.cmake.preset
            else []
        )
        self.inputs = Fingerprints()
        self.inputs.track([path for path in (*api.configure_inputs(), *presets) if Path(path).parent != root])
        own = b"\n".join(
            Path(path).read_bytes()
            for path in self.inputs.saved
            if Path(path).is_relative_to(self.build.plan.root) and os.path.isfile(path)
        )
        read = {name.decode() for name in re.findall(rb"(?i)env\{(\w+)\}", own)} - {*_EVER_CHANGING}
        facts = replies.read_report(self.folder)
        if not (self.folder / "wheelset-report.txt").exists():
            raise WheelsetError(
                "CMAKE_PROJECT_INCLUDE was replaced, and wheelset needs its own",
                "set it in tool.wheelset.cmake.defines, where both are kept",
            )
        self.save(
            wanted=wanted,
            version=version,
            read_variables={name: self.build.toolchain.env.get(name) for name in sorted(read)},
            compilers={
                facts[name]: stamp_of(facts[name])[:2]
                for name in ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER")
                if name in facts
            },
            library_dirs=api.library_dirs(),
            version_use=_version_use(own),
            listing=list_watched(self.build.plan.root, self.state.get("watched", [])),
            dirty=True,
        )


def _version_use(text: bytes) -> str:
    """How much of the version may reach a binary. Merely handing it to project() does not put it there."""
    text = re.sub(rb"(?m)^\s*#(?!define|cmakedefine).*$", b"", text)
    names = re.findall(rb"(?i)\bproject\s*\(\s*([^\s)]+)[^)]*SKBUILD_PROJECT_VERSION", text)
    rest = re.sub(rb"(?i)\bproject\s*\([^)]*\)", b"", text)
    if b"SKBUILD_PROJECT_VERSION_FULL" in rest:
        return "full"
    derived = (
        [b"PROJECT_VERSION", b"PROJECT_NAME}_VERSION", *(name + b"_VERSION" for name in names)]
        if names
        else []
    )
    return "release" if any(name in rest for name in (b"SKBUILD_PROJECT_VERSION", *derived)) else ""
