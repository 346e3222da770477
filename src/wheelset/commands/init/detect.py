"""Finding out what builds a folder at present, and refusing what cannot be translated."""

from __future__ import annotations

import re
from enum import Enum
from typing import NoReturn

from wheelset.commands.init.document import BACKEND
from wheelset.commands.init.draft import lookup
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.tree import text_of
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.host.other_builds import CARGO, MESON, OTHER_BUILDS, OtherBuild, find_other_build

_BACKENDS_OF_OTHER_BUILDS = {"mesonpy": MESON, "mesonpep517": MESON, "maturin": CARGO}
# Without a hook, these only copy files.
_COPYING_BACKENDS = ("flit_core", "flit_scm", "hatchling", "poetry", "pdm", "uv_build")
_HATCH_HOOKS = ("tool.hatch.build.hooks", "tool.hatch.build.targets.wheel.hooks")
_HATCH_VERSION_HOOKS = ("vcs", "version")
_HOOK_KEYS = {
    "poetry": ("tool.poetry.build",),
    "pdm": ("tool.pdm.build.run-setuptools", "tool.pdm.build.custom-hook", "tool.pdm.build.setup-script"),
}
_ONLY_THESE = "only setuptools and scikit-build-core can be translated"


class Origin(Enum):
    NOTHING = "nothing"
    CMAKE = "a CMakeLists.txt"
    SCIKIT_BUILD = "a scikit-build-core configuration"
    SETUPTOOLS = "a setuptools configuration"


def detect(existing: Existing, template: str | None) -> Origin:
    origin = _origin(existing)
    if template and origin is not Origin.NOTHING:
        raise UsageError(
            f"--template starts a new project, and {existing.root} already has {origin.value}",
            "leave out --template to translate it, or name a new folder",
        )
    if origin is Origin.NOTHING and not template:
        _refuse_other_build_in(existing)
    if origin is Origin.SETUPTOOLS and _declares_rust(existing):
        refuse_rust()
    return origin


def is_moved(existing: Existing) -> bool:
    backend = lookup(existing.data, "build-system.build-backend")
    return backend == BACKEND or lookup(existing.data, "tool.wheelset") is not None


def _origin(existing: Existing) -> Origin:
    root = existing.root
    data = existing.data
    if is_moved(existing):
        raise WheelsetError(
            f"{root} is already configured for wheelset",
            "edit pyproject.toml; `wheelset plan` shows what it builds",
        )
    backend = lookup(data, "build-system.build-backend", "")
    if backend == "scikit_build_core.build":
        return Origin.SCIKIT_BUILD
    # A setup.py beside these is a stub or a leftover.
    _refuse_native_backend(existing, backend)
    if (root / "setup.py").is_file() or backend.startswith("setuptools."):
        return Origin.SETUPTOOLS
    if backend:
        _refuse_backend(existing, backend)
    if lookup(data, "tool.scikit-build") is not None:
        return Origin.SCIKIT_BUILD
    setup_cfg = root / "setup.cfg"
    if setup_cfg.is_file() and b"[metadata]" in setup_cfg.read_bytes():
        return Origin.SETUPTOOLS
    if (root / "CMakeLists.txt").is_file():
        return Origin.CMAKE
    # Frontends fall back on setuptools for a project that names no backend.
    if "project" in data:
        _refuse_other_build_in(existing)
        return Origin.SETUPTOOLS
    return Origin.NOTHING


def refusal(other: OtherBuild, evidence: str) -> WheelsetError:
    return WheelsetError(
        f"this project is built with {other.name} ({evidence}), which cannot be translated; "
        "a change of backend alone would give a wheel without its native code",
        f"keep its present build, or {other.remedy}",
    )


def refuse_rust() -> NoReturn:
    raise refusal(CARGO, "it uses setuptools-rust")


def refuse_program(program: str) -> None:
    """Raise if this program, which setup.py ran, is another build system."""
    for other in OTHER_BUILDS:
        if program in other.programs:
            raise refusal(other, f"setup.py runs {program}")


def other_build_in_script(existing: Existing) -> OtherBuild | None:
    """A build system that is configured here, and whose program setup.py names. It may never run it."""
    script = text_of(existing.root / "setup.py")
    for other in OTHER_BUILDS:
        programs = "|".join(other.programs)
        if re.search(rf"""["']({programs})["' ]""", script) and other.marker_in(existing.root):
            return other
    return None


def _declares_rust(existing: Existing) -> bool:
    if lookup(existing.data, "tool.setuptools-rust"):
        return True
    # The script would fail at this import before it could show its extensions.
    script = text_of(existing.root / "setup.py")
    return bool(re.search(r"^(from|import) setuptools_rust\b", script, re.MULTILINE))


def _refuse_other_build_in(existing: Existing) -> None:
    if other := find_other_build(existing.root):
        raise refusal(other, f"it has {other.marker_in(existing.root)}")


def _refuse_native_backend(existing: Existing, backend: str) -> None:
    family = _family(backend)
    if other := _BACKENDS_OF_OTHER_BUILDS.get(family):
        raise refusal(other, f"its backend is {backend}")
    if hook := _build_hook(existing, family):
        _refuse_unknown_steps(f"this project is built by {backend} with the hook {hook}")


def _refuse_backend(existing: Existing, backend: str) -> NoReturn:
    _refuse_other_build_in(existing)
    if _family(backend) not in _COPYING_BACKENDS:
        _refuse_unknown_steps(f"this project is built by {backend}")
    raise WheelsetError(
        f"this project is built by {backend}, and {_ONLY_THESE}",
        f'it compiles nothing, so under [build-system], write requires = ["wheelset"] and build-backend = "{BACKEND}"; '
        "then compare the old wheel and the new with `wheelset diff`",
    )


def _refuse_unknown_steps(subject: str) -> NoReturn:
    raise WheelsetError(
        f"{subject}, and {_ONLY_THESE}; a change of backend alone would leave out all that it compiles or generates",
        "keep its present build, or write those steps as [[tool.wheelset.extensions]], [tool.wheelset.cmake] or "
        "[[tool.wheelset.commands]], and name their results in tool.wheelset.require",
    )


def _family(backend: str) -> str:
    return re.split(r"[.:]", backend)[0]


def _build_hook(existing: Existing, family: str) -> str | None:
    """The key or file with which a backend that only copies files is made to run code."""
    for key in _HOOK_KEYS.get(family, ()):
        if lookup(existing.data, key):
            return key
    if family == "pdm" and (existing.root / "pdm_build.py").is_file():
        return "pdm_build.py"
    if family != "hatchling":
        return None
    for key in _HATCH_HOOKS:
        hooks = lookup(existing.data, key)
        for name in hooks if isinstance(hooks, dict) else ():
            if name not in _HATCH_VERSION_HOOKS:
                return f"{key}.{name}"
    if re.search(
        r"^\[build\.(targets\.wheel\.)?hooks\b", text_of(existing.root / "hatch.toml"), re.MULTILINE
    ):
        return "in hatch.toml"
    return None
