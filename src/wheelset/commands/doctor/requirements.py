"""Whether what a distribution requires is installed: its Python, other distributions, and its own parts."""

from __future__ import annotations

from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from wheelset.commands.check.verdict import ERROR, NOTE, WARNING, Finding
from wheelset.commands.doctor.installation import Installation, label_of, requirements_of, version_of
from wheelset.link.loader_data import PartCheck
from wheelset.target import Target
from wheelset.target.installed import Distribution
from wheelset.wheel.names import normalize


def satisfies(version: str, specifiers: str) -> bool:
    """What cannot be parsed is given the benefit of the doubt."""
    try:
        parsed = Version(version)
        wanted = SpecifierSet(specifiers)
    except (InvalidVersion, InvalidSpecifier):
        return True
    # A build from source, such as 2.9.0a0+git12, stands for its release.
    return wanted.contains(parsed, prereleases=True) or wanted.contains(parsed.base_version)


def check_requirements(main: Installation, target: Target) -> Iterator[Finding]:
    wanted_python = main.distribution.metadata.get("Requires-Python")
    if not satisfies(target.python.dotted, wanted_python):
        yield Finding(
            ERROR,
            "wrong-python",
            f"{main.label} requires Python {wanted_python}, and this is {target.python.dotted}",
            "install it with this Python's own pip, which chooses a version that fits",
        )
    checked_elsewhere = named_by_loaders(main)
    for requirement in _applicable(main.distribution, target):
        if normalize(requirement.name) not in checked_elsewhere:
            yield from _unmet(main.distribution, requirement, ERROR, target)
    # The distribution may never use the piece of a requirement that needs these.
    for required in target.installed.closure(main.wheel.requirements):
        if required.name != main.distribution.name:
            for requirement in _applicable(required, target):
                yield from _unmet(required, requirement, WARNING, target)


def named_by_loaders(main: Installation) -> set[str]:
    """The parts and torch, about which a loader's data says more than the metadata does."""
    names = set(_parts_in_loaders(main))
    if any(loader.torch and loader.torch.wanted for loader in main.loaders):
        names.add("torch")
    return names


def _applicable(distribution: Distribution, target: Target) -> Iterator[Requirement]:
    for line in requirements_of(distribution):
        try:
            requirement = Requirement(line)
            applies = target.installed.applies(requirement)
        except (InvalidRequirement, ValueError, KeyError):
            continue
        if applies:
            yield requirement


def _unmet(user: Distribution, requirement: Requirement, level: str, target: Target) -> Iterator[Finding]:
    # A requirement's URL is left out, since it may hold a token.
    wanted = f"{requirement.name}{requirement.specifier}"
    subject = f"{label_of(user)} requires {wanted}"
    hint = f'run `pip install "{wanted}"`'
    installed = target.installed.get(requirement.name)
    if installed is None:
        yield Finding(level, "missing-requirement", f"{subject}, which is not installed", hint)
    elif not satisfies(version_of(installed), str(requirement.specifier)):
        code = "wrong-torch" if installed.name == "torch" else "wrong-version"
        yield Finding(level, code, f"{subject}, and {label_of(installed)} is installed", hint)


def check_parts(main: Installation, parts: list[Installation]) -> Iterator[Finding]:
    installed = {part.distribution.name: part for part in parts}
    expected = _parts_in_loaders(main)
    for name, check in expected.items():
        part = installed.get(name)
        if part is None:
            level = ERROR if check.required else NOTE
            message = (
                f"{main.label} needs {check.files} from its part {check.install}, which is not installed"
            )
            yield Finding(level, "missing-part", message, f'run `pip install "{check.install}"`')
        elif not _is_of_build(part, check.build, check.state):
            yield _mismatch(ERROR, main, part, check.install)
    # No loader refuses a part that holds only data, and a prebuilt part rightly has another id.
    record = main.wheel.record
    if record and (record.sources is None or record.sources.complete):
        for name, part in installed.items():
            if name not in expected and not _is_of_build(part, record.build, record.state):
                yield _mismatch(WARNING, main, part, f"{name}=={main.wheel.id.version}")


def _parts_in_loaders(main: Installation) -> dict[str, PartCheck]:
    parts: dict[str, PartCheck] = {}
    for loader in main.loaders:
        for name, check in loader.parts.items():
            if check.required or normalize(name) not in parts:
                parts[normalize(name)] = check
    return parts


def _is_of_build(part: Installation, build: str, state: str) -> bool:
    record = part.wheel.record
    return record is not None and record.is_of_build(build, state)


def _mismatch(level: str, main: Installation, part: Installation, requirement: str) -> Finding:
    both = f'"{main.distribution.name}=={main.wheel.id.version}" "{requirement}"'
    return Finding(
        level,
        "mismatched-part",
        f"the part {part.label} comes from another build than {main.label}",
        f"install both from one place: `pip install --force-reinstall --no-deps {both}`",
    )
