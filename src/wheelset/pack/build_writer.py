"""Writing the wheels of builds, and what is checked once they exist."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from wheelset.archive.head_start import HeadStart
from wheelset.archive.reader import ZipReader
from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.storage import Outputs
from wheelset.link.linker import LinkedWheel
from wheelset.pack.hollow import check_contents
from wheelset.pack.module_copies import ModuleCopies
from wheelset.pack.summary import wheel_summary
from wheelset.pack.wheels import store_folder
from wheelset.pack.write import Writer, packing_for
from wheelset.produce.build import Build
from wheelset.produce.produced import Produced
from wheelset.resolve import standard_variants
from wheelset.resolve.job import Goal, Job
from wheelset.resolve.plan import Plan
from wheelset.wheel.manifest import METADATA, Manifest
from wheelset.wheel.wheel import Wheel, WheelName

_NOT_FOR_PUBLISHING = "  this wheel cannot be published; `wheelset build` makes one that can"


class Written(NamedTuple):
    plan: Plan
    wheel: WheelName
    digests: dict[str, str]


class BuildOutputs:
    """What the builds of one job write. A wheel that several of them make is written once."""

    def __init__(self, job: Job, outputs: Outputs, earlier: dict[str, Written] | None = None) -> None:
        self.goal = job.goal
        self._refresh = job.refresh
        self.outputs = outputs
        self.written = {} if earlier is None else earlier
        self.summaries: list[list[str]] = []
        self.modules = ModuleCopies()
        self.head_start: HeadStart | None = None

    def __enter__(self) -> BuildOutputs:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_head_start()

    def start_early(self, build: Build) -> None:
        """Compress large files as soon as they are listed, unless most of that would be in vain."""
        self._end_head_start()
        settings = build.plan.settings
        is_stripped = settings.strip or settings.debug_symbols
        was_packed_before = any(store_folder(build).glob("*.index"))
        if self.goal is Goal.EDITABLE or is_stripped or was_packed_before:
            return
        packing = packing_for(settings, build.plan.epoch)
        if packing.compressor and packing.threads > 1:
            self.head_start = HeadStart(packing.compressor, packing.threads - 1)
            build.collector.on_package_file = self.head_start.offer

    def _end_head_start(self) -> None:
        if self.head_start:
            self.head_start.close()
            self.head_start = None

    def writer_for(self, build: Build, produced: Produced) -> Writer:
        if self.goal is Goal.EDITABLE:
            # Imported here, since every other build would pay for many modules that it has no use for.
            from wheelset.pack.editable.writer import EditableWriter

            return EditableWriter(self.outputs, build, produced, refresh=self._refresh)
        if self.head_start:
            for entry in produced.entries:
                self.head_start.offer(entry.content)
        return _BuildWriter(self, build, produced)

    def add_variant_indexes(self) -> None:
        """For standard variant wheels, the file that lists the variants of each release."""
        if self.goal is not Goal.RELEASE:
            return
        plans: dict[str, list[Plan]] = {}
        for plan, wheel, _ in self.written.values():
            if plan.label:
                plans.setdefault(wheel.stem, []).append(plan)
        for stem, built in plans.items():
            config = built[0].project.config
            variants = [str(plan.variant) for plan in built]
            # Variants that an earlier run left in the folder stay listed.
            present = {path.stem.rpartition("-")[2] for path in self.outputs.folder.glob(f"{stem}-*.whl")}
            variants += [
                name for name in config.variants if standard_variants.label_of(config, name) in present
            ]
            document = standard_variants.variant_document(config, dict.fromkeys(variants))
            self.outputs.add(f"{stem}-variants.json").write_bytes(document.encode())


class _BuildWriter(Writer):
    def __init__(self, job_outputs: BuildOutputs, build: Build, produced: Produced) -> None:
        plan = build.plan
        packing = packing_for(plan.settings, plan.epoch)._replace(trust_stamps=not plan.release)
        super().__init__(job_outputs.outputs, packing)
        self._goal = job_outputs.goal
        self._written = job_outputs.written
        self._summaries = job_outputs.summaries
        self._modules = job_outputs.modules
        self._head_start = job_outputs.head_start
        self._build = build
        self._produced = produced

    def write(self, linked: list[LinkedWheel]) -> None:
        plan = self._build.plan
        check_contents(self._build, self._produced, linked)
        if self._head_start:
            self.packing = self.packing._replace(compressor=self._head_start.hand_over())
        for result in self._asked_for(linked):
            self._write_once(result, result)
            if result.wheel.id.label == "null" and self._goal is Goal.RELEASE:
                self._write_once(_without_variant_label(result.wheel), result)
        if plan.release:
            # Every `pip install` would pay for importing these checks.
            from wheelset.pack.release_checks import check_release

            check_release(self._build, linked)

    def _asked_for(self, linked: list[LinkedWheel]) -> list[LinkedWheel]:
        plan = self._build.plan
        if self._goal is Goal.RELEASE and plan.only is None:
            return linked
        name = (plan.only or plan.main).name
        return [result for result in linked if result.wheel.id.name == name]

    def _write_once(self, result: LinkedWheel, original: LinkedWheel) -> None:
        """`original` is the wheel as it was linked, of which `result` may be a copy under another name."""
        wheel = result.wheel
        if earlier := self._written.get(wheel.id.filename):
            self._check_same(wheel, earlier)
            return
        reuse = store_folder(self._build) / f"{wheel.part or 'main'}-{wheel.id.tag.abi}"
        digests = self.write_one(result, reuse)
        self._written[wheel.id.filename] = Written(self._build.plan, wheel.id, digests)
        self._modules.add(self._build.plan, self._produced, result.nodes, digests)
        size = self.outputs.staged(wheel.id.filename).stat().st_size
        self._check_size(result, size)
        summary = wheel_summary("built", wheel.id.filename, size, original)
        if not self._build.plan.release and wheel.id.tag.platform != "any":
            summary.append(_NOT_FOR_PUBLISHING)
        self._summaries.append(summary)

    def _check_same(self, wheel: Wheel, earlier: Written) -> None:
        digests = {entry.path: entry.content.digest() for entry in wheel.manifest}
        differing = sorted({path for path, _ in digests.items() ^ earlier.digests.items()})
        cells = [earlier.plan.cell, self._build.plan.cell]
        if differing and cells[0].for_any_python != cells[1].for_any_python:
            raise WheelsetError(
                f"two builds both write {wheel.id.filename}, with different contents:" + listing(cells),
                "build only one of them; a target such as linux_x86_64 gets whichever manylinux tag its binaries meet",
            )
        if differing:
            pythons = f"{earlier.plan.target.python.dotted} and {self._build.plan.target.python.dotted}"
            raise WheelsetError(
                f"{wheel.id.filename} is one wheel for every Python, but these differ between {pythons}:"
                + listing(differing),
                "keep what depends on Python in the main wheel, "
                "and Python's headers and version out of the shared code",
            )

    def _check_size(self, result: LinkedWheel, size: int) -> None:
        filename = result.wheel.id.filename
        path = self.outputs.staged(filename)
        limit = self._build.plan.config.max_size
        if not isinstance(limit, int) or size <= limit:
            return
        from wheelset.pack.savings import estimate_savings

        members = sorted(ZipReader.open(path).members, key=lambda member: member.packed_size, reverse=True)
        largest = [f"{report.size(member.packed_size):>10}  {member.name}" for member in members[:10]]
        raise WheelsetError(
            f"{filename} would be {report.size(size)}, and max-size is {report.size(limit)}. "
            "Its largest files, compressed:" + listing(largest),
            "exclude files, move some to a part, or set gpu-archs, cuda-compress, strip=true or compression=small"
            + estimate_savings(result.nodes).as_hint(size),
        )


def _without_variant_label(wheel: Wheel) -> LinkedWheel:
    """The null variant as an ordinary wheel, for installers that know nothing of variants."""
    manifest = Manifest(entry for entry in wheel.manifest if entry.path != f"{METADATA}/variant.json")
    return LinkedWheel(replace(wheel, id=wheel.id._replace(label=None), manifest=manifest))
