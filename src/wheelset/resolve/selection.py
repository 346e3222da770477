"""Which variant and which `when` blocks apply. This is all that the `get_requires` hooks need."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from wheelset.config.choices import Call, Choices, OptionValue, read_choices
from wheelset.config.merge import merge_shapes
from wheelset.config.model import CMake, Option, Scalar, Shape, When
from wheelset.config.project import TOP, Project, layers
from wheelset.config.reader import FILE
from wheelset.config.rules import AUTO, condition_value, declared_options, parse_option, spell
from wheelset.config.settings import Settings
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.resolve.variants import choose_variant
from wheelset.target import Target


class Answers(NamedTuple):
    """What configuring, or a donor's record, has told us."""

    options: Mapping[str, Scalar] = {}
    toolkits: Mapping[str, str] = {}
    versions: Mapping[str, str] = {}
    """Of the distributions that a donor was built against."""


class Request(NamedTuple):
    project: Project
    call: Call
    target_for: Callable[[Settings, Mapping[str, str]], Target]
    now: float
    answers: Answers = Answers()
    version: str | None = None
    """The metadata hook's answer, which is binding."""


class Layered(NamedTuple):
    shape: Shape
    options: dict[str, OptionValue]
    applied: list[str]
    origins: dict[str, str]
    undecided: list[When]
    """Blocks that wait for an "auto" option."""
    tested: set[str]


class Selection:
    def __init__(self, request: Request, choices: Choices) -> None:
        self.request, self.project, self.choices, self.settings = (
            request,
            request.project,
            choices,
            choices.settings,
        )
        self.target = request.target_for(choices.settings, choices.env)
        self.declared = declared_options(self.project.config)
        self.variant, self.why_variant = choose_variant(
            self.project, choices, self.target, self.toolkit_version
        )
        self.layered = self.layer(self.target.platform.os, self.target.platform.archs)
        self.shape = self.layered.shape

    @property
    def release(self) -> bool:
        return self.settings.release or self.settings.part is not None

    @property
    def cmake(self) -> CMake | None:
        cmake = self.shape.cmake
        if isinstance(cmake, CMake):
            return cmake
        return (
            CMake()
            if cmake and ("cmake" in self.shape.given() or (self.project.root / "CMakeLists.txt").is_file())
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
    def waiting(self) -> tuple[str, ...]:
        names = (
            name
            for block in self.layered.undecided
            for name in (*block.if_, *block.unless)
            if name in self.declared
        )
        return tuple(name for name in dict.fromkeys(names) if self.layered.options[name].value == AUTO)

    def toolkit_version(self, kind: str) -> str | None:
        stated = self.settings.cuda_version if kind == "cuda" else self.settings.rocm_version
        if known := stated or self.request.answers.toolkits.get(kind):
            return ".".join(known.split(".")[:2])
        toolkit = self.target.toolkit(kind)
        return toolkit.version if toolkit else None

    def wanted(self, name: str, values: Scalar | list[Scalar]) -> list[Scalar]:
        values = values if isinstance(values, list) else [values]
        return [condition_value(name, value, self.project.config, self.declared, name) for value in values]

    def layer(self, platform: str, archs: tuple[str, ...]) -> Layered:
        """The merged configuration as it is on some platform, which need not be the target's."""
        config = self.project.config
        options = {
            name: OptionValue(option.default, "the default", False, option.help)
            for name, option in self.declared.items()
        }
        for name, value in self.request.answers.options.items():
            if name in options:
                options[name] = options[name]._replace(value=value, source="CMake")
        options |= {name: chosen for name, chosen in self.choices.options.items() if chosen.demanded}
        state = Layered(Shape(), options, [], {}, [], set())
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

    def _apply(self, state: Layered, path: str, layer: Shape) -> Layered:
        defines = layer.cmake.defines if isinstance(layer.cmake, CMake) else {}
        for name, value in [*defines.items(), *layer.options.items()]:
            if name not in self.declared or isinstance(value, Option | list) or self._set_by_user(name):
                continue
            value = parse_option(self.declared[name], spell(value), f"{FILE}: {path}: {name}")
            if value == AUTO or (path == TOP and name in self.request.answers.options):
                continue
            if name in state.tested and value != state.options[name].value:
                raise WheelsetError(
                    f"{FILE}: {path} sets {name} after a block has tested it",
                    "move this block above the ones that test it",
                )
            state.options[name] = state.options[name]._replace(value=value, source=path, demanded=path != TOP)
        state.applied.append(path)
        state.origins.update({name: path for name in layer.given() if name in Shape.keys})
        return state._replace(shape=merge_shapes(state.shape, layer))

    def _set_by_user(self, name: str) -> bool:
        return name in self.choices.options and self.choices.options[name].demanded

    def _check_variant_options(self) -> None:
        assert self.variant
        for name, value in self.project.config.variants[self.variant].options.items():
            if self._set_by_user(name) and not isinstance(value, Option):
                chosen = self.choices.options[name]
                if parse_option(self.declared[name], spell(value), name) not in (chosen.value, AUTO):
                    raise UsageError(
                        f'the variant "{self.variant}" needs {name}={spell(value)}, but {chosen.source} sets it to {spell(chosen.value)}',
                        f"leave {name} unset, or choose another variant",
                    )

    def _holds(self, block: When, state: Layered, platform: str, archs: tuple[str, ...]) -> bool | None:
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

    def _facts(self, name: str, state: Layered, platform: str, archs: tuple[str, ...]) -> tuple[object, ...]:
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


def select(request: Request) -> Selection:
    config = request.project.config
    options = declared_options(config)
    tables = [layer.cmake for _, layer in layers(config) if isinstance(layer.cmake, CMake)]
    forwarded = [name for table in tables for name in (*table.forward_env, *table.defines)]
    choices = read_choices(request.call, config, options, forwarded)
    # A variant or a block may bring settings and variables of its own, which may in turn change the blocks.
    for _ in range(4):
        selection = Selection(request, choices)
        choices = read_choices(request.call, selection.shape, options, forwarded)
        if choices == selection.choices:
            return selection
    raise WheelsetError(
        f"{FILE}: blocks keep switching each other on and off",
        "do not set a setting in a block whose condition tests it",
    )
