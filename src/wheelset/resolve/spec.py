"""Which variant and which `when` blocks apply. This is all that the `get_requires` hooks need."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from wheelset.config.merge import merge_configs
from wheelset.config.model import BuildConfig, CMake, Option, Scalar, When
from wheelset.config.overrides import Invocation, OptionValue, Overrides, read_overrides
from wheelset.config.project import TOP, Project, layers
from wheelset.config.reader import FILE
from wheelset.config.rules import AUTO, condition_value, declared_options, parse_option, spell
from wheelset.config.settings import Settings
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.resolve.variants import choose_variant
from wheelset.target import Target


class Detected(NamedTuple):
    """What configuring, or a donor's record, has told us."""

    options: Mapping[str, Scalar] = {}
    toolkits: Mapping[str, str] = {}
    versions: Mapping[str, str] = {}
    """Of the distributions that a donor was built against."""


class Request(NamedTuple):
    project: Project
    invocation: Invocation
    target_for: Callable[[Settings, Mapping[str, str]], Target]
    now: float
    detected: Detected = Detected()
    version: str | None = None
    """The metadata hook's answer, which is binding."""


class MergedConfig(NamedTuple):
    config: BuildConfig
    options: dict[str, OptionValue]
    applied: list[str]
    origins: dict[str, str]
    undecided: list[When]
    """Blocks that wait for an "auto" option."""
    tested: set[str]


class BuildSpec:
    def __init__(self, request: Request, overrides: Overrides) -> None:
        self.request, self.project, self.overrides, self.settings = (
            request,
            request.project,
            overrides,
            overrides.settings,
        )
        self.target = request.target_for(overrides.settings, overrides.env)
        self.declared = declared_options(self.project.config)
        self.variant, self.why_variant = choose_variant(
            self.project, overrides, self.target, self.toolkit_version
        )
        self.merged = self.layer(self.target.platform.os, self.target.platform.archs)
        self.config = self.merged.config

    @property
    def release(self) -> bool:
        return self.settings.release or self.settings.part is not None

    @property
    def cmake(self) -> CMake | None:
        cmake = self.config.cmake
        if isinstance(cmake, CMake):
            return cmake
        return (
            CMake()
            if cmake and ("cmake" in self.config.given() or (self.project.root / "CMakeLists.txt").is_file())
            else None
        )

    @property
    def blocks(self) -> list[tuple[str, When]]:
        prefixes = (
            f"{TOP}.when",
            f"{TOP}.variants.{self.variant}.when",
            f'{TOP}.variants."{self.variant}".when',
        )
        return [
            (path, block)
            for path, block in layers(self.project.config)
            if isinstance(block, When) and path.startswith(prefixes)
        ]

    @property
    def undecided_options(self) -> tuple[str, ...]:
        names = (
            name
            for block in self.merged.undecided
            for name in (*block.if_, *block.unless)
            if name in self.declared
        )
        return tuple(name for name in dict.fromkeys(names) if self.merged.options[name].value == AUTO)

    def toolkit_version(self, kind: str) -> str | None:
        stated = self.settings.cuda_version if kind == "cuda" else self.settings.rocm_version
        if known := stated or self.request.detected.toolkits.get(kind):
            return ".".join(known.split(".")[:2])
        toolkit = self.target.toolkit(kind)
        return toolkit.version if toolkit else None

    def wanted(self, name: str, values: Scalar | list[Scalar]) -> list[Scalar]:
        values = values if isinstance(values, list) else [values]
        return [condition_value(name, value, self.project.config, self.declared, name) for value in values]

    def layer(self, platform: str, archs: tuple[str, ...]) -> MergedConfig:
        """The merged configuration as it is on some platform, which need not be the target's."""
        config = self.project.config
        options = {
            name: OptionValue(option.default, "the default", False, option.help)
            for name, option in self.declared.items()
        }
        for name, value in self.request.detected.options.items():
            if name in options:
                options[name] = options[name]._replace(value=value, source="CMake")
        options |= {name: chosen for name, chosen in self.overrides.options.items() if chosen.demanded}
        state = MergedConfig(BuildConfig(), options, [], {}, [], set())
        state = self._apply(
            state,
            TOP,
            config if "packages" in config.given() else config.changed(packages=self._default_packages()),
        )
        if self.variant:
            self._check_variant_options()
            state = self._apply(state, f"{TOP}.variants.{self.variant}", config.variants[self.variant])
        for path, block in self.blocks:
            holds = self._holds(block, state, platform, archs)
            if holds is None:
                state.undecided.append(block)
            elif holds:
                state = self._apply(state, path, block)
        return state

    def _default_packages(self) -> dict[str, str]:
        name = self.project.base_name.replace("-", "_").replace(".", "_")
        for module in dict.fromkeys((name, name.lower(), f"{name}.py", f"{name.lower()}.py")):
            for source in (f"src/{module}", module, f"python/{module}"):
                path = self.project.root / source
                # A folder of C++ sources is often named after the project as well.
                if path.is_file() if module.endswith(".py") else path.is_dir() and any(path.rglob("*.py*")):
                    return {module: source}
        return {}

    def _apply(self, state: MergedConfig, path: str, layer: BuildConfig) -> MergedConfig:
        defines = layer.cmake.defines if isinstance(layer.cmake, CMake) else {}
        for name, value in [*defines.items(), *layer.options.items()]:
            if name not in self.declared or isinstance(value, Option | list) or self._set_by_user(name):
                continue
            value = parse_option(self.declared[name], spell(value), f"{FILE}: {path}: {name}")
            if value == AUTO or (path == TOP and name in self.request.detected.options):
                continue
            if name in state.tested and value != state.options[name].value:
                raise WheelsetError(
                    f"{FILE}: {path} sets {name} after a block has tested it",
                    "move this block above the ones that test it",
                )
            state.options[name] = state.options[name]._replace(value=value, source=path, demanded=path != TOP)
        state.applied.append(path)
        state.origins.update({name: path for name in layer.given() if name in BuildConfig.keys})
        return state._replace(config=merge_configs(state.config, layer))

    def _set_by_user(self, name: str) -> bool:
        return name in self.overrides.options and self.overrides.options[name].demanded

    def _check_variant_options(self) -> None:
        assert self.variant
        for name, value in self.project.config.variants[self.variant].options.items():
            if self._set_by_user(name) and not isinstance(value, Option):
                chosen = self.overrides.options[name]
                if parse_option(self.declared[name], spell(value), name) not in (chosen.value, AUTO):
                    raise UsageError(
                        f'the variant "{self.variant}" needs {name}={spell(value)}, but {chosen.source} sets it to {spell(chosen.value)}',
                        f"leave {name} unset, or choose another variant",
                    )

    def _holds(self, block: When, state: MergedConfig, platform: str, archs: tuple[str, ...]) -> bool | None:
        """None while it depends on an option that CMake has yet to decide."""
        tests = [(name, values, True) for name, values in block.if_.items()]
        tests += [(name, values, False) for name, values in block.unless.items()]
        decided = True
        # Toolkits come last because looking for one starts a process.
        for name, values, expected in sorted(tests, key=lambda test: test[0] in ("cuda", "rocm")):
            if name in state.options:
                state.tested.add(name)
            if name in state.options and state.options[name].value == AUTO:
                decided = False
            elif (
                any(value in self._facts(name, state, platform, archs) for value in self.wanted(name, values))
                != expected
            ):
                return False
        return decided or None

    def _facts(
        self, name: str, state: MergedConfig, platform: str, archs: tuple[str, ...]
    ) -> tuple[object, ...]:
        if name in state.options:
            return (state.options[name].value,)
        if name in ("cuda", "rocm"):
            version = self.toolkit_version(name)
            return (True, int(version.partition(".")[0])) if version else (False,)
        facts = {
            "platform": platform,
            "variant": self.variant,
            "nightly": self.settings.nightly,
            "build-type": self.settings.build_type,
        }
        return archs if name == "arch" else (facts[name],)


def resolve_spec(request: Request) -> BuildSpec:
    config = request.project.config
    options = declared_options(config)
    tables = [layer.cmake for _, layer in layers(config) if isinstance(layer.cmake, CMake)]
    forwarded = [name for table in tables for name in (*table.forward_env, *table.defines)]
    overrides = read_overrides(request.invocation, config, options, forwarded)
    # A variant or a block may bring settings and variables of its own, which may in turn change the blocks.
    for _ in range(4):
        spec = BuildSpec(request, overrides)
        overrides = read_overrides(request.invocation, spec.config, options, forwarded)
        if overrides == spec.overrides:
            return spec
    raise WheelsetError(
        f"{FILE}: blocks keep switching each other on and off",
        "do not set a setting in a block whose condition tests it",
    )
