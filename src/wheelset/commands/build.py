"""Release builds: every part, for every variant and Python that is asked for."""

from __future__ import annotations

import os
import sysconfig
from dataclasses import replace
from pathlib import Path

from wheelset.config.overrides import Invocation
from wheelset.config.project import load_project
from wheelset.host import report
from wheelset.host.errors import UsageError, WheelsetError
from wheelset.host.storage import Outputs
from wheelset.link.linker import Linked
from wheelset.pack.wheels import make_wheels
from wheelset.pack.write import SetWriter
from wheelset.produce.run import Run
from wheelset.resolve import standard_variants
from wheelset.resolve.build_requires import environment_requires
from wheelset.resolve.load import make_request
from wheelset.resolve.requirements import pin_kinds
from wheelset.resolve.spec import BuildSpec, resolve_spec
from wheelset.target import environments
from wheelset.wheel.manifest import METADATA, Manifest
from wheelset.wheel.wheel import WheelName


def specs_for(root: Path, invocation: Invocation, variants: list[str], pythons: list[str]) -> list[BuildSpec]:
    """One for each variant and Python, without those that an earlier one's wheels serve."""
    if "all" in variants:
        variants = list(load_project(root).config.variants)
    # Tools that were installed beside wheelset serve other Pythons too.
    env = (
        {
            **invocation.env,
            "PATH": os.pathsep.join([invocation.env.get("PATH", os.defpath), sysconfig.get_path("scripts")]),
        }
        if pythons
        else invocation.env
    )
    requests = [
        make_request(
            root, invocation._replace(env=env), environments.find_python(name, env) if name else None
        )
        for name in pythons or [""]
    ]
    specs: list[BuildSpec] = []
    for variant in dict.fromkeys(variants) or [None]:
        flags = {**invocation.flags, "release": "true", **({"variant": variant} if variant else {})}
        # One reading of the clock, so that a set built around midnight has one version.
        found = [
            resolve_spec(
                request._replace(invocation=request.invocation._replace(flags=flags), now=requests[0].now)
            )
            for request in requests
        ]
        by_abi: dict[str, BuildSpec] = {}
        for spec in sorted(found, key=lambda spec: spec.target.python.version):
            by_abi.setdefault(_abi_of(spec), spec)
        specs += by_abi.values()
    return specs


def _abi_of(spec: BuildSpec) -> str:
    tag, python = spec.config.python_tag or "", spec.target.python
    return "shared" if tag.endswith("-none") or python.stable_abi(tag) else python.abi


def needs_packages(spec: BuildSpec) -> bool:
    """Whether even the metadata depends on what is installed."""
    return bool(pin_kinds(spec.config)) or "{torch." in repr(spec.config)


def in_own_environment(spec: BuildSpec) -> BuildSpec:
    request = spec.request
    python = environments.build_environment(spec.target.python, environment_requires(spec), spec.target.env)
    return resolve_spec(
        make_request(request.project.root, request.invocation, python)._replace(now=request.now)
    )


def build_set(specs: list[BuildSpec], folder: Path) -> list[Path]:
    builds = [Run(spec) for spec in specs]
    check_distinct(builds)
    used: set[Path] = set()
    with Outputs(folder) as outputs:
        writer = SetWriter(outputs)
        for run in builds:
            if len(builds) > 1:
                report.step(
                    f"building {run.plan.main.name} {run.plan.version} for Python {run.plan.target.python.dotted}"
                )
            with run.holding(fresh=run.plan.settings.fresh and run.build_dir.root not in used):
                used.add(run.build_dir.root)
                _run(run, writer)
        _write_variant_indexes(builds, outputs)
    return outputs.paths


def _run(run: Run, writer: SetWriter) -> None:
    if run.plan.settings.configure_only:
        run.configure()
        if run.configuration is None:
            raise UsageError("configure-only is set, and this build does not use CMake", "leave it out")
        report.step(f"configured {run.build_dir.cmake}; `ccmake` can edit it")
        return
    results, only = make_wheels(run.assemble()), run.plan.only
    for result in results:
        if only is None or only.name == result.wheel.id.name:
            writer.write(run, result)
            if result.wheel.id.label == "null":
                writer.write(run, _plain_twin(result))
    if run.plan.settings.verify:
        writer.verify(run, results)


def _plain_twin(result: Linked) -> Linked:
    """The null variant as an ordinary wheel, for installers that know nothing of variants."""
    manifest = Manifest(entry for entry in result.wheel.manifest if entry.path != f"{METADATA}/variant.json")
    return Linked(replace(result.wheel, id=replace(result.wheel.id, label=None), manifest=manifest))


def check_distinct(builds: list[Run]) -> None:
    owners: dict[tuple[str, str, str], str | None] = {}
    for plan in (run.plan for run in builds):
        for wheel in plan.wheels:
            stem = WheelName(wheel.name, plan.version).stem
            for label in ("null", "") if plan.label == "null" else (plan.label or "",):
                first = owners.setdefault((stem, plan.target.platform.tag, label), plan.variant)
                if first != plan.variant:
                    raise WheelsetError(
                        f'the variants "{first}" and "{plan.variant}" would both write {stem}',
                        "give each its own name, local or properties",
                    )


def _write_variant_indexes(builds: list[Run], outputs: Outputs) -> None:
    variants: dict[str, list[str]] = {}
    for plan in (run.plan for run in builds):
        for wheel in plan.wheels if plan.label and plan.variant else ():
            stem = WheelName(wheel.name, plan.version).stem
            if any(name.startswith(f"{stem}-") for name in outputs.names):
                variants.setdefault(f"{stem}-variants.json", []).append(str(plan.variant))
    for name, chosen in variants.items():
        config = builds[0].plan.project.config
        # Variants that an earlier run left in the folder stay listed.
        present = {
            path.stem.rpartition("-")[2]
            for path in outputs.folder.glob(name.replace("variants.json", "*.whl"))
        }
        earlier = [
            variant for variant in config.variants if standard_variants.label_of(config, variant) in present
        ]
        outputs.add(name).write_bytes(
            standard_variants.variant_document(config, dict.fromkeys(chosen + earlier)).encode()
        )
