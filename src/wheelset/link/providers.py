"""Libraries that other distributions supply."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property

from wheelset.config.model import FromWheel
from wheelset.host.errors import WheelsetError
from wheelset.link.graph import Provided
from wheelset.link.rules import LinkRules, named
from wheelset.target.installed import Distribution
from wheelset.wheel.names import normalize, requirement_name
from wheelset.wheel.wheel import Wheel

# NVIDIA's wheels for CUDA 13 share one folder, except for these. Those for CUDA 12 each have their own.
_OWN_FOLDER = ("cudnn", "nccl", "cusparselt", "nvshmem")


def _usual_folder(distribution: str) -> str | None:
    match = re.fullmatch(r"nvidia-(.+?)(?:-cu(\d+))?", distribution)
    if not match:
        return None
    component = match[1].replace("-", "_")
    return (
        f"nvidia/{component}/lib"
        if component in _OWN_FOLDER or match[2] in ("11", "12")
        else "nvidia/cu13/lib"
    )


class Providers:
    """As seen from one wheel, which can count only on what it requires."""

    def __init__(self, rules: LinkRules, requirements: list[str], own: list[Wheel]) -> None:
        self._rules, self._requirements = rules, requirements
        self._own = {normalize(wheel.id.name) for wheel in own}

    def by_rule(self, name: str) -> Provided | None:
        rule = next((rule for rule in self._rules.libraries.from_wheel if named(name, [rule.pattern])), None)
        return self._from_rule(rule, name) if rule else None

    def _from_rule(self, rule: FromWheel, name: str) -> Provided:
        distribution = requirement_name(rule.requirement)
        installed = self._rules.target.installed.get(distribution) if not self._rules.target.cross else None
        path = installed.libraries.get(name) if installed else None
        if installed and not path:
            raise WheelsetError(
                f"a from-wheel rule says that {distribution} supplies {name}, and the installed {installed.version} does not",
                "correct the rule's pattern or requirement",
            )
        found = posixpath.dirname(path) if path else _usual_folder(distribution)
        folder = found if rule.dir is None else rule.dir
        if folder is None and name in self._rules.known:
            folder = posixpath.dirname(self._rules.known[name][1])
        if folder is None:
            raise WheelsetError(
                f"where {distribution} keeps {name} is unknown, since it is not installed",
                'add dir = "..." to the from-wheel rule, or add it to build-requires',
            )
        if path and posixpath.dirname(path) != folder:
            raise WheelsetError(
                f'a from-wheel rule has dir = "{folder}", but {distribution} keeps {name} in {posixpath.dirname(path)}',
                "correct dir, or remove it",
            )
        file = installed.site / path if installed and path else None
        return Provided(
            name,
            distribution,
            (posixpath.join(folder, name),),
            rule.requirement.partition(";")[0].strip(),
            bool(rule.extra),
            file,
        )

    def by_requirement(self, name: str) -> Provided | None:
        for distribution in self._required:
            if path := distribution.libraries.get(name) or _renamed_openmp(distribution, name):
                return self.of(distribution, path)
        if name in self._rules.known:
            owner, path = self._rules.known[name]
            return Provided(posixpath.basename(path), owner, (path,), self._line(owner))
        return None

    def of(self, distribution: Distribution, path: str, optional: bool = False) -> Provided:
        return Provided(
            posixpath.basename(path),
            distribution.name,
            (path,),
            self._line(distribution.name),
            optional,
            distribution.site / path,
        )

    def _line(self, name: str) -> str:
        lines = [
            line.partition(";")[0].strip() for line in self._requirements if requirement_name(line) == name
        ]
        return lines[-1] if lines else name

    @cached_property
    def _required(self) -> list[Distribution]:
        """Extras are left out, so that a development tool never decides where a library comes from."""
        if self._rules.target.cross or self._rules.platform.os != self._rules.target.host.os:
            return []
        installed = self._rules.target.installed
        outside = [line for line in self._requirements if requirement_name(line) not in self._own]
        return [
            distribution for distribution in installed.closure(outside) if distribution.name not in self._own
        ]

    def only_with_extra(self, distribution: Distribution) -> bool:
        return any(
            requirement_name(line) == distribution.name and "extra" in line.partition(";")[2]
            for line in self._requirements
        )


def _renamed_openmp(distribution: Distribution, name: str) -> str | None:
    """Two OpenMP runtimes in one process fight over the cores, and older torch wheels ship theirs under a hashed name."""
    if distribution.name != "torch" or name != "libgomp.so.1":
        return None
    return next(
        (
            path
            for file, path in distribution.libraries.items()
            if re.fullmatch(r"libgomp-[0-9a-f]+\.so[.\d]*", file)
        ),
        None,
    )
