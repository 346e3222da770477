"""The cells of `[tool.wheelset.matrix]`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from wheelset.config.layers import TOP
from wheelset.config.model import Cells, Config, Matrix
from wheelset.config.reader import FILE
from wheelset.host.errors import Problems, UsageError, WheelsetError, suggest
from wheelset.resolve.job import Job
from wheelset.resolve.spec import Cell

_WHERE = f"{FILE}: {TOP}.matrix"


def matrix_cells(config: Config) -> list[Cell]:
    """Every combination of the lists that `exclude` does not name, and then those of `include`."""
    matrix = config.matrix
    if not matrix.include and not any(getattr(matrix, axis) for axis in Cell._fields):
        raise WheelsetError(
            f"{FILE} declares no matrix",
            f'under [{TOP}.matrix], write lists such as python = ["3.12", "3.13"]',
        )
    _check_names(config)

    cells = []
    if any(getattr(matrix, axis) for axis in Cell._fields):
        cells = _combinations(Cells(), matrix)
    cells = [cell for cell in cells if not any(_covers(rule, cell) for rule in matrix.exclude)]
    for rule in matrix.include:
        cells += _combinations(rule, matrix)
    if not cells:
        raise WheelsetError(
            f"{_WHERE}.exclude excludes every build of the matrix", "remove one of its entries"
        )
    return list(dict.fromkeys(cells))


def picked_cells(cells: list[Cell], job: Job) -> list[Cell]:
    """Those that have the values which the command line names. A list that the matrix lacks comes from there."""
    variants = job.variants
    if not variants and job.invocation.config_settings.get("variant"):
        variants = [job.invocation.config_settings["variant"]]
    if "all" in variants:
        variants = []
    picked = Cells(variant=variants, torch=job.torches, target=job.targets, python=job.pythons)
    for axis in Cell._fields:
        known = {getattr(cell, axis) for cell in cells} - {None}
        named = getattr(picked, axis)
        if named and not known:
            cells = [cell._replace(**{axis: value}) for cell in cells for value in dict.fromkeys(named)]
            continue
        for value in named:
            if value not in known:
                hint = f"it has {', '.join(sorted(known))}; to build another, leave out --matrix"
                raise UsageError(f'the matrix has no {axis} "{value}"', hint)
    cells = [cell for cell in cells if _covers(picked, cell)]
    if not cells:
        raise UsageError(
            "no build of the matrix has all the values that were asked for",
            "`wheelset plan --matrix` lists its builds",
        )
    return cells


def _combinations(rule: Cells, matrix: Matrix) -> list[Cell]:
    axes: list[Sequence[str | None]] = []
    for axis in Cell._fields:
        axes.append(getattr(rule, axis) or getattr(matrix, axis) or [None])
    return [Cell(*values) for values in product(*axes)]


def _covers(rule: Cells, cell: Cell) -> bool:
    for axis in Cell._fields:
        listed = getattr(rule, axis)
        if listed and getattr(cell, axis) not in listed:
            return False
    return True


def _check_names(config: Config) -> None:
    """A misspelt value would silently add a wheel to the release, or drop one from it."""
    matrix = config.matrix
    problems = Problems()

    def check(path: str, values: Sequence[str], known: Sequence[str], what: str) -> None:
        for value in values:
            if value not in known:
                problems.add(f'{_WHERE}.{path} names "{value}", which is not {what}', suggest(value, known))

    variants = list(config.variants)
    check("variant", matrix.variant, variants, "a variant")
    if isinstance(matrix.torch_index, dict):
        check("torch-index", list(matrix.torch_index), variants, "a variant")
    for index, rule in enumerate(matrix.include):
        check(f"include[{index}].variant", rule.variant, variants, "a variant")
    for index, rule in enumerate(matrix.exclude):
        for axis in Cell._fields:
            check(f"exclude[{index}].{axis}", getattr(rule, axis), getattr(matrix, axis), f"in matrix.{axis}")
    for name, rules in (("include", matrix.include), ("exclude", matrix.exclude)):
        for index, rule in enumerate(rules):
            if not rule.given():
                problems.add(
                    f"{_WHERE}.{name}[{index}] is empty", "give it a python, variant, torch or target"
                )
    problems.raise_any()
