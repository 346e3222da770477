"""Merges the top table, the variant's table and the `when` blocks that hold into one configuration."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from wheelset.config.merge import merge_configs, with_patterns_applied
from wheelset.config.model import BuildConfig, CMake, Config, Option, Scalar, When
from wheelset.config.overrides import OptionValue
from wheelset.config.project import TOP, Project
from wheelset.config.reader import FILE
from wheelset.config.rules import AUTO, declared_options, parse_option, spell
from wheelset.config.templates import templates_in
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.resolve.conditions import MACHINE_FACTS, Facts, blocks_for, conditions_of


def merge_tables(
    project: Project, facts: Facts, overrides: Mapping[str, OptionValue], detected: Mapping[str, Scalar]
) -> MergedConfig:
    """The configuration under `facts`, given the options that the user set and those that CMake detected."""
    top = project.config
    if "packages" not in top.given():
        top = top.changed(packages=default_packages(project.root, project.base_name))

    merged = MergedConfig(project.config, overrides, detected)
    merged.add_table(TOP, top)
    if facts.variant:
        merged.add_variant(facts.variant)
    for path, block in blocks_for(project.config, facts.variant):
        merged.add_block(path, block, facts)
    merged.config = with_patterns_applied(merged.config)
    return merged


class MergedConfig:
    """The tables that have been merged so far, and where each value came from."""

    def __init__(
        self, source: Config, overrides: Mapping[str, OptionValue], detected: Mapping[str, Scalar]
    ) -> None:
        self._source = source
        self._declared = declared_options(source)
        self._set_by_user = {name: option for name, option in overrides.items() if option.demanded}
        self._detected = detected

        self.config = BuildConfig()
        self.options = self._initial_options()
        self.applied: list[str] = []
        """The key paths of the merged tables, in order."""
        self.origins: dict[str, str] = {}
        """For each key, the last table that gave it."""
        self.undecided: list[When] = []
        """The blocks that depend on an "auto" option which CMake has yet to decide."""
        self.tested: set[str] = set()
        """The options that a condition has read."""
        self.machine: dict[str, str] = {}
        """What the conditions have found on the machine."""

    def add_table(self, path: str, table: BuildConfig) -> None:
        if isinstance(table.cmake, CMake):
            for name, define in table.cmake.defines.items():
                if not templates_in(str(define), self._declared):
                    self._set_option(path, name, define)
        for name, value in table.options.items():
            self._set_option(path, name, value)
        self.applied.append(path)
        for key in table.given():
            if key in BuildConfig.keys:
                self.origins[key] = path
        self.config = merge_configs(self.config, table)

    def add_variant(self, variant: str) -> None:
        """Merge a variant's table, whose options the user may not contradict."""
        table = self._source.variants[variant]
        for name, value in table.options.items():
            chosen = self._set_by_user.get(name)
            if chosen is None or isinstance(value, Option):
                continue
            required = parse_option(self._declared[name], spell(value), name)
            if required not in (chosen.value, AUTO):
                raise UsageError(
                    f'the variant "{variant}" needs {name}={spell(value)}, '
                    f"but {chosen.source} sets it to {spell(chosen.value)}",
                    f"leave {name} unset, or choose another variant",
                )
        self.add_table(f"{TOP}.variants.{variant}", table)

    def add_block(self, path: str, block: When, facts: Facts) -> None:
        """Merge a block if its conditions hold, or set it aside if they cannot be decided yet."""
        # The machine comes last, because a look at it may start a process.
        conditions = sorted(conditions_of(block), key=lambda condition: condition.name in MACHINE_FACTS)
        is_decided = True
        for condition in conditions:
            name = condition.name
            listed = condition.values(self._source, self._declared)
            if name in self.options:
                self.tested.add(name)
                if self.options[name].value == AUTO:
                    is_decided = False
                    continue
                matches = self.options[name].value in listed
            else:
                matches = any(facts.matches(name, value) for value in listed)
            if name in MACHINE_FACTS and (found := facts.find(name)):
                self.machine[name] = found
            if matches != condition.must_match:
                return
        if is_decided:
            self.add_table(path, block)
        else:
            self.undecided.append(block)

    def _initial_options(self) -> dict[str, OptionValue]:
        options = {}
        for name, option in self._declared.items():
            if name in self._detected:
                options[name] = OptionValue(self._detected[name], "CMake", help=option.help)
            else:
                options[name] = OptionValue(option.default, "the default", help=option.help)
        return options | self._set_by_user

    def _set_option(self, path: str, name: str, written: Scalar | Option | list[str]) -> None:
        """Take the value that a table gives an option, unless a stronger source has given one."""
        if name not in self._declared or name in self._set_by_user:
            return
        if isinstance(written, Option | list):
            return
        value = parse_option(self._declared[name], spell(written), f"{FILE}: {path}: {name}")
        if value == AUTO:
            return
        # The top table only gives a default, which CMake may overrule.
        is_default = path == TOP
        if is_default and name in self._detected:
            return
        if name in self.tested and value != self.options[name].value:
            raise WheelsetError(
                f"{FILE}: {path} sets {name} after an earlier `when` block has tested it",
                "move this block above the ones that test it",
            )
        self.options[name] = self.options[name]._replace(value=value, source=path, demanded=not is_default)


def default_packages(root: Path, project_name: str) -> dict[str, str]:
    """The package or module that is named after the project, if it is in one of the usual places."""
    name = project_name.replace("-", "_").replace(".", "_")
    for module in dict.fromkeys((name, name.lower(), f"{name}.py", f"{name.lower()}.py")):
        for source in (f"src/{module}", module, f"python/{module}"):
            if _holds_python(root / source):
                return {module: source}
    return {}


def _holds_python(path: Path) -> bool:
    if path.suffix == ".py":
        return path.is_file()
    # A folder of C++ sources is often named after the project as well.
    return path.is_dir() and any(path.rglob("*.py*"))
