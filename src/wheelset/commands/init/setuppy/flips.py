"""Changing one thing at a time that the old build asked about: the Python, a variable, or the version."""

from __future__ import annotations

from collections.abc import Callable

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion

from wheelset.commands.init.draft import TomlTable, lookup, short_list, unique
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.setuppy import substitutions, variables
from wheelset.commands.init.setuppy.conditions import ANY_TEXT, PYTHONS, Cell, Flip
from wheelset.commands.init.setuppy.facts import to_facts
from wheelset.commands.init.setuppy.scenario import Scenario
from wheelset.commands.init.setuppy.substitutions import Site, differences, replaced, with_templates
from wheelset.commands.init.setuppy.survey import HOST_IS_FREE_THREADED, HOST_PYTHON, Survey, Trial
from wheelset.commands.init.setuppy.variables import MARKER, Option
from wheelset.commands.init.tree import text_of
from wheelset.host.text import as_boolean

_FLAG_LISTS = ("flags", "link-flags", "args")


class Flipper:
    def __init__(self, existing: Existing, survey: Survey) -> None:
        self._existing = existing
        self._survey = survey
        self._draft = survey.draft
        self._version = str(survey.old.first["metadata"]["version"])
        self._templates: dict[Site, str] = {}
        self._constants: set[Site] = set()
        """The strings that stayed as they were under another version."""
        self.env: TomlTable = {}
        """For `[tool.wheelset.env]`."""

    def flip_all(self) -> None:
        if self._survey.can_rerun:
            self._flip_version()
            self._flip_python()
            self._flip_threading()
            self._flip_variables()

    def with_templates(self, tool: TomlTable) -> TomlTable:
        tool = with_templates(tool, self._templates)
        return substitutions.with_version_by_text(tool, self._version, self._constants)

    def _spread(
        self, home: Cell, trial: Trial, cells: list[Cell], change: Callable[[Scenario], Scenario]
    ) -> dict[Cell, Trial]:
        """A flip that has an effect in one cell, with its effect in the others."""
        others = [cell for cell in cells if cell != home]
        trials = self._survey.run(change(self._survey.scenario(cell)) for cell in others)
        return {home: trial, **dict(zip(others, trials, strict=True))}

    def _cells_asking(self, question: str) -> list[Cell]:
        return [cell for cell in self._survey.platforms() if self._survey.defaults[cell].asked(question)]

    def _flip_version(self) -> None:
        survey = self._survey
        tool = survey.default.tool or {}
        strings = [
            item for item in differences(tool, tool) if item.path[0] not in ("packages", "exclude", "require")
        ]
        if not any(character.isdigit() for item in strings for character in item.old):
            return
        try:
            other = substitutions.other_version(self._version)
        except InvalidVersion:
            return
        scenario = survey.scenario(survey.host)
        run = survey.old.rerun_edited(
            scenario, self._files_at(other), {"SETUPTOOLS_SCM_PRETEND_VERSION": other}
        )
        trial = survey.trial(run, scenario)
        if trial.tool is None or not trial.observed or trial.observed["metadata"]["version"] != other:
            return
        for item in differences(tool, trial.tool):
            if item.old == item.new:
                self._constants.add(item.site)
            elif template := substitutions.version_template(item, self._version, other):
                self._templates[item.site] = template
            else:
                self._draft.blockers.append(
                    f"setup.py computes {item.path[-1]} ({item.old[:60]}) from the version, "
                    "in a way that has no template. "
                    "Write it with templates such as {project.version.major}, or it will go stale."
                )

    def _files_at(self, other: str) -> dict[str, str]:
        """The files that may state the version, with another one."""
        stated = lookup(self._draft.tool, "version.file")
        names = (
            [stated]
            if stated
            else ["setup.py", "setup.cfg", "pyproject.toml", *self._survey.old.first["opened"]]
        )
        texts = {}
        for name in unique(names):
            text = text_of(self._existing.root / name)
            changed = substitutions.with_other_version(text, self._version, other)
            if changed != text:
                texts[name] = changed
        return texts

    def _flip_python(self) -> None:
        cells = self._cells_asking("python")
        if not cells or HOST_PYTHON not in PYTHONS:
            return
        allowed = SpecifierSet(self._survey.old.first["python_requires"])
        own = PYTHONS.index(HOST_PYTHON)
        # The farthest comes first. If that changes nothing, neither do those between.
        for side in (PYTHONS[:own], PYTHONS[:own:-1]):
            for python in side:
                if allowed.contains(f"{python}.99") and not self._try_python(python, cells):
                    break

    def _try_python(self, python: str, cells: list[Cell]) -> bool:
        """Returns whether the next one must be tried."""
        survey = self._survey
        home = cells[0]
        (trial,) = survey.run([survey.scenario(home)._replace(python=python)])
        if trial.tool is None:
            return True
        templates = {}
        for item in differences(survey.defaults[home].tool, trial.tool):
            if item.old != item.new and (
                template := substitutions.python_template(item, HOST_PYTHON, python)
            ):
                self._templates[item.site] = template
                templates[Site(item.path[-1], item.new)] = item.old
        if not survey.differs(trial._replace(tool=with_templates(trial.tool, templates)), home):
            return False
        trials = self._spread(home, trial, cells, lambda scenario: scenario._replace(python=python))
        restored = {
            cell: one._replace(tool=one.tool and with_templates(one.tool, templates))
            for cell, one in trials.items()
        }
        survey.add_flip(Flip("python", python), restored)
        return True

    def _flip_threading(self) -> None:
        survey = self._survey
        cells = self._cells_asking("free-threaded")
        other = not HOST_IS_FREE_THREADED
        # Scripts refuse or ignore free threading on a Python that cannot have it.
        python = "3.14" if other and Flip("python", "3.14") not in survey.flips else ""
        trials = survey.run(
            survey.scenario(cell)._replace(free_threaded=other, python=python) for cell in cells
        )
        if any(survey.differs(trial, cell) for cell, trial in zip(cells, trials, strict=True)):
            survey.add_flip(Flip("free-threaded", other), dict(zip(cells, trials, strict=True)))

    def _flip_variables(self) -> None:
        survey = self._survey
        near: dict[str, list[str]] = {}
        readers: dict[str, list[Cell]] = {}
        for cell in survey.platforms():
            observed = survey.defaults[cell].observed
            for name, strings in observed["variables"].items() if observed else ():
                if variables.is_projects_own(name) and name not in survey.old.env:
                    near.setdefault(name, strings)
                    readers.setdefault(name, []).append(cell)

        # Most variables show their effect at once, so those runs are made side by side.
        first_trials = survey.run(self._setting(name, "1", cells[0]) for name, cells in readers.items())
        idle = []
        for (name, cells), first_trial in zip(readers.items(), first_trials, strict=True):
            words = variables.word_values(near[name], list(readers))
            if not self._flip_variable(name, cells, first_trial, near[name], words):
                idle.append(name)
        if idle:
            self._draft.by_hand.append(
                f"setup.py reads {short_list(idle)}, and no value that was tried changed the build. "
                "If one should still steer it, declare an option."
            )

    def _setting(self, name: str, value: str, cell: Cell) -> Scenario:
        return self._survey.scenario(cell)._replace(variable=name, value=value)

    def _try(self, name: str, value: str, cell: Cell) -> Trial:
        return self._survey.run([self._setting(name, value, cell)])[0]

    def _flip_variable(
        self, name: str, cells: list[Cell], with_one: Trial, near: list[str], words: list[str]
    ) -> bool:
        """Returns whether its effect was found."""
        survey = self._survey
        home = cells[0]
        if self._sets_metadata(name, with_one):
            return True
        if survey.differs(with_one, home) or with_one.tool is None:
            marked = self._try(name, MARKER, home)
            if self._sets_metadata(name, marked):
                return True
            if any(MARKER in fact.value + fact.path[-1] for fact in marked.facts):
                self._add_text_option(name, cells, marked, near)
                return True

        values = variables.switch_values(near)
        if survey.differs(with_one, home) and self._is_on_by_default(name, home, near):
            values = [value for value in values if not as_boolean(value)]
        for value in values:
            trial = with_one if value == "1" else self._try(name, value, home)
            if survey.differs(trial, home):
                self._add_switch(name, value, cells, trial)
                return True
        chosen = {word: trial for word in words if survey.differs(trial := self._try(name, word, home), home)}
        if chosen and self._declare(name, Option({"default": "", "help": " or ".join(chosen)}, None)):
            for word, trial in chosen.items():
                self._survey.add_flip(Flip(name, word), self._everywhere(name, word, cells, trial))
        return bool(chosen)

    def _is_on_by_default(self, name: str, home: Cell, near: list[str]) -> bool:
        """A script that compares with "ON" takes "1" for off."""
        spellings = [text for text in near if text != "1" and as_boolean(text)]
        return any(not self._survey.differs(self._try(name, text, home), home) for text in spellings[:1])

    def _sets_metadata(self, name: str, trial: Trial) -> bool:
        if trial.tool is None or trial.observed is None:
            return False
        metadata = trial.observed["metadata"]
        if metadata["version"] == "1" != self._version:
            self.env[name] = "version"
        elif (
            metadata["version"] != self._version
            or metadata["name"] != self._survey.old.first["metadata"]["name"]
        ):
            self._draft.by_hand.append(
                f"{name} changed the name or the version. Map it to a setting, such as local or name-suffix, "
                "in [tool.wheelset.env]."
            )
        else:
            return False
        return True

    def _everywhere(self, name: str, value: str, cells: list[Cell], trial: Trial) -> dict[Cell, Trial]:
        return self._spread(
            cells[0], trial, cells, lambda scenario: scenario._replace(variable=name, value=value)
        )

    def _declare(self, name: str, option: Option) -> bool:
        if variables.can_be_option(name) and name not in self._survey.options:
            self._survey.options[name] = option
            return True
        if name not in self._survey.options:
            self._draft.by_hand.append(
                f"The variable {name} changed the build. Declare an upper-case option for it."
            )
        return False

    def _add_switch(self, name: str, value: str, cells: list[Cell], trial: Trial) -> None:
        survey = self._survey
        is_on = bool(as_boolean(value))
        for flip, tables in survey.flips.items():
            is_switch = flip.name in survey.options and isinstance(flip.value, bool)
            if is_on and is_switch and flip.name != name and set(to_facts(tables[cells[0]])) == trial.facts:
                self.env[name] = {flip.name: flip.value}
                return
        if self._declare(name, Option({"default": not is_on}, {str(int(is_on)): value})):
            survey.add_flip(Flip(name, is_on), self._everywhere(name, value, cells, trial))

    def _add_text_option(self, name: str, cells: list[Cell], marked: Trial, near: list[str]) -> None:
        survey = self._survey
        template = f"{{options.{name}}}"
        if any(fact.value == f'["{MARKER}"]' and set(fact.path) & set(_FLAG_LISTS) for fact in marked.facts):
            self._draft.advice.append(
                f"{name} added flags. Users can give those in CFLAGS, LDFLAGS or CMAKE_ARGS."
            )
            return
        default_tool = survey.defaults[cells[0]].tool
        for default in near:
            if replaced(marked.tool, MARKER, default) == default_tool:
                if self._declare(name, Option({"default": default}, None)):
                    changed = [
                        item for item in differences(default_tool, marked.tool) if item.old != item.new
                    ]
                    self._templates |= {item.site: item.new.replace(MARKER, template) for item in changed}
                return
        if self._declare(name, Option({"default": ""}, None)):
            trials = self._everywhere(name, MARKER, cells, marked)
            filled = {
                cell: trial._replace(tool=replaced(trial.tool, MARKER, template))
                for cell, trial in trials.items()
            }
            survey.add_flip(Flip(name, ANY_TEXT), filled)
