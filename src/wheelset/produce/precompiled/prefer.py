"""`precompiled = "prefer"`: a wheel from the project's stores that is proven to match, or else the reason to compile."""

from __future__ import annotations

from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.version import Version

from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.git import Checkout
from wheelset.produce.inputs.environment import hash_variables
from wheelset.produce.precompiled.installers.model import Store
from wheelset.produce.precompiled.locate import Candidate, Search
from wheelset.produce.precompiled.match import tag_fault, wrong_kind
from wheelset.produce.precompiled.network import Network
from wheelset.produce.precompiled.query import WheelQuery, query_for
from wheelset.produce.precompiled.stores import WheelLink
from wheelset.produce.precompiled.urls import describe_location
from wheelset.produce.precompiled.wheel import PrecompiledWheel
from wheelset.resolve.spec import BuildSpec
from wheelset.wheel.build_record import Sources
from wheelset.wheel.names import normalize

# Every install without a match pays for the search, and old releases seldom have a checkout's sources.
_OTHER_VERSIONS = 3


def find_preferred(spec: BuildSpec, checkout: Checkout | None) -> PrecompiledWheel | None:
    """The wheel to take. If there is none, this says why."""
    query = query_for(spec, checkout)
    search = _PreferredSearch(query, Network(spec.target.env, query.root, is_optional=True))
    wheel = search.first_match()
    if wheel is None:
        report.note(f"compiling {query.names[0]}, since no precompiled wheel fits:{listing(search.reasons)}")
    else:
        report.step(f"taking the binaries of {wheel.describe()}; precompiled=false compiles instead")
    return wheel


class _PreferredSearch(Search):
    """Nobody chose this wheel, so what is only a warning elsewhere rules it out. No store or wheel can fail the build."""

    def __init__(self, query: WheelQuery, network: Network) -> None:
        super().__init__(query, network)
        self.reasons: list[str] = []

    def first_match(self) -> PrecompiledWheel | None:
        if not self._query.spec.config.precompiled.stores:
            self.reasons.append("tool.wheelset.precompiled.stores is empty")
        for store in self._all_stores():
            for link in self._links_for_this_machine(store):
                try:
                    wheel = PrecompiledWheel.read(self._open_lazily(link))
                    if wheel.is_part:
                        continue
                    fault = self._fault(wheel)
                    if fault is None:
                        return self._take(Candidate(link.location, wheel))
                except (WheelsetError, OSError) as error:
                    fault = _message_of(error)
                self.reasons.append(f"{link.name.filename}: {fault}")
        return None

    def _all_stores(self) -> Iterator[Store]:
        """Not the installer's indexes, where it has just found no wheel."""
        for template in self._query.spec.config.precompiled.stores:
            try:
                yield Store(self._query.templates.expand(template))
            except WheelsetError as error:
                self.reasons.append(_message_of(error))

    def _links_for_this_machine(self, store: Store) -> list[WheelLink]:
        """Those of the project's version, then those of the newest others."""
        try:
            links = [link for name in self._query.names for link in self._list_store(store, name)]
        except (WheelsetError, OSError) as error:
            self.reasons.append(_message_of(error))
            return []
        target = self._query.target
        usable = [link for link in self._newest_first(links) if not tag_fault(link.name, self._query)]
        if not usable:
            wanted = f"Python {target.python.dotted} on {target.platform.tag}"
            self.reasons.append(f"{describe_location(store.location)} has no wheel for {wanted}")
        ours = _public(self._query.version)
        others = sorted({_public(link.name.version) for link in usable} - {ours}, reverse=True)
        versions = [ours, *others[:_OTHER_VERSIONS]]
        return [link for version in versions for link in usable if _public(link.name.version) == version]

    def _fault(self, wheel: PrecompiledWheel) -> str | None:
        if wheel.sources is None:
            return "it has no build record, so its sources cannot be compared"
        if fault := wrong_kind(wheel, self._query):
            return fault
        spec = self._query.spec
        faults = [
            *_toolkit_faults(wheel.sources, spec),
            *_pin_faults(wheel, wheel.sources, spec),
            *_variable_faults(wheel.sources, spec),
            *self._comparer.differences(wheel),
        ]
        if len(faults) > 1:
            return f"{faults[0]}, and {len(faults) - 1} more"
        return next(iter(faults), None)


def _public(version: str) -> Version:
    return Version(Version(version).public)


def _message_of(error: WheelsetError | OSError) -> str:
    if isinstance(error, WheelsetError):
        return error.problems[0][0]
    return str(error)


def _toolkit_faults(sources: Sources, spec: BuildSpec) -> Iterator[str]:
    # A torch brings its own runtime, and has been compared.
    if "torch" in sources.built_against and spec.target.installed.get("torch"):
        return
    for kind, theirs in sources.toolkits.items():
        ours = spec.toolkit_version(kind)
        if ours and ours.partition(".")[0] != theirs.partition(".")[0]:
            yield f"it was built with {kind} {theirs}, and this machine has {ours}"


def _pin_faults(wheel: PrecompiledWheel, sources: Sources, spec: BuildSpec) -> Iterator[str]:
    """The installer would replace an installed package to satisfy the wheel's pin."""
    pinned = {normalize(name) for name in sources.built_against}
    installed = spec.target.installed
    for line in wheel.main.load().requirements:
        requirement = Requirement(line)
        if normalize(requirement.name) not in pinned or not installed.applies(requirement):
            continue
        found = installed.get(requirement.name)
        if found and not requirement.specifier.contains(found.version, prereleases=True):
            yield f"it requires {line}, and {found.version} is installed"


def _variable_faults(sources: Sources, spec: BuildSpec) -> Iterator[str]:
    """An installer hides a build's warnings, so flags that were passed over would go unnoticed."""
    theirs = sources.variables or {}
    for name, digest in hash_variables(spec.target.env, spec.project.root, theirs).items():
        # Container images set these, and they say where things are, not what to build.
        is_location = name.endswith(("PATH", "_HOME"))
        if digest and digest != theirs.get(name) and not is_location:
            yield f"{name} is set here, and the wheel was built without that value"
