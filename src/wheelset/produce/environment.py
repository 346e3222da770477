"""The Python environment that a build runs in: making one, or checking the one that is there."""

from __future__ import annotations

from packaging.requirements import InvalidRequirement, Requirement

from wheelset.config.settings import PREFER
from wheelset.host.errors import Problems, WheelsetError
from wheelset.produce.requirements import missing_programs, package_requires
from wheelset.resolve.load import make_request
from wheelset.resolve.spec import BuildSpec, resolve_spec
from wheelset.target import environments
from wheelset.wheel.names import requirement_name

# These may come from the system, and are checked when they are run.
_NOT_CHECKED = ("wheelset", "cmake", "ninja", "patchelf")


def in_own_environment(spec: BuildSpec) -> BuildSpec:
    """The same build, in a cached environment that has its requirements and not wheelset itself."""
    if spec.settings.precompiled == PREFER:
        # Which wheel fits depends on the torch that the environment gets.
        spec = spec.compiling()
    lines = []
    if not spec.settings.precompiled:
        lines = [line for line in spec.project.build_requires if requirement_name(line) != "wheelset"]
        lines += package_requires(spec) + missing_programs(spec)
    first = []
    if spec.cell.torch:
        torch = f"torch=={spec.cell.torch}"
        lines.append(torch)
        if index := spec.project.config.matrix.torch_index_of(spec.variant):
            first = [f"--index-url={index}", torch]
    requirements = list(dict.fromkeys(lines))
    python = environments.build_environment(spec.target.python, requirements, spec.target.env, first)
    request = make_request(spec.project.root, spec.request.invocation, python)
    own = resolve_spec(request._replace(now=spec.request.now, cell=spec.cell))
    if spec.cell.torch:
        _check_torch(own)
    return own


def _check_torch(spec: BuildSpec) -> None:
    found = spec.target.installed.get("torch")
    wanted = Requirement(f"torch=={spec.cell.torch}")
    if found and not wanted.specifier.contains(found.version, prereleases=True):
        raise WheelsetError(
            f"torch {found.version} in {found.site} hides the build environment's torch {spec.cell.torch}",
            "take that folder out of PYTHONPATH",
        )


def check_installed(spec: BuildSpec) -> None:
    """Refuse a build whose requirements are missing, as they can be without build isolation."""
    problems = Problems()
    installed = spec.target.installed
    for line in [*spec.project.build_requires, *package_requires(spec, only_essential=True)]:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            problems.add(f'pyproject.toml: "{line}" is not a build requirement', 'write it like "name>=1.0"')
            continue
        if requirement_name(line) in _NOT_CHECKED or not installed.applies(requirement):
            continue
        without_marker = line.partition(";")[0].strip()
        hint = f'run `pip install "{without_marker}"`'
        found = installed.get(requirement.name)
        if found is None:
            problems.add(f"the build needs {line}, and it is not installed", hint)
        elif requirement.specifier and not requirement.specifier.contains(found.version, prereleases=True):
            problems.add(f"the build needs {line}, and {found.version} is installed", hint)
    problems.raise_any()
