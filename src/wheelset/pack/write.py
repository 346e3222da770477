"""Writing linked wheels, and what is checked once they exist."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from wheelset.archive import codecs
from wheelset.archive.reader import FileSource, ZipReader
from wheelset.archive.wheelfile import WheelFile, write_wheel
from wheelset.archive.writer import Item, Packing, ZipWriter
from wheelset.config.settings import Settings
from wheelset.host import report
from wheelset.host.errors import WheelsetError, listing
from wheelset.host.storage import Outputs
from wheelset.link.linker import Linked
from wheelset.produce.run import Run
from wheelset.target import resources
from wheelset.wheel.wheel import Wheel


def packing_for(settings: Settings, epoch: int) -> Packing:
    return Packing(codecs.compressor(settings.compression, settings.codec), resources.cpu_limit(), epoch)


class SetWriter:
    """Writes the wheels of any number of builds. One that several builds make is written once."""

    def __init__(self, outputs: Outputs) -> None:
        self.outputs = outputs
        self._written: dict[str, tuple[str, dict[str, str]]] = {}

    def write(self, run: Run, result: Linked) -> None:
        wheel, plan = result.wheel, run.plan
        key = wheel.id.filename
        if key in self._written:
            self._check_same(wheel, plan.target.python.dotted, *self._written[key])
            return
        packing = replace(packing_for(plan.settings, plan.epoch), trust_stamps=not plan.release)
        path = self.outputs.add(wheel.id.filename)
        store = run.build_dir.root / "packed" / f"{wheel.part or 'main'}-{wheel.id.tag.abi}"
        self._written[key] = (plan.target.python.dotted, write_wheel(path, wheel, packing, store))
        _check_size(path, wheel, plan.config.max_size)
        if result.symbols:
            write_symbols(
                self.outputs.add(wheel.id.filename.removesuffix(".whl") + ".debug.zip"), result, packing
            )

    @staticmethod
    def _check_same(wheel: Wheel, python: str, first_python: str, digests: dict[str, str]) -> None:
        now = {entry.path: entry.content.digest() for entry in wheel.manifest}
        if differing := sorted(
            path for path in now.keys() | digests.keys() if now.get(path) != digests.get(path)
        ):
            raise WheelsetError(
                f"{wheel.id.filename} is one wheel for every Python, but these differ between {first_python} and {python}:"
                + listing(differing),
                "keep what depends on Python in the main wheel, and Python's headers and version out of the shared code",
            )

    def verify(self, run: Run, results: list[Linked]) -> None:
        from wheelset.pack.verify import verify

        packing = packing_for(Settings(compression="none"), run.plan.epoch)
        files = []
        for wheel in [*run.supplied.values(), *(result.wheel for result in results)]:
            name = wheel.id.filename
            path = self.outputs.staged(name)
            if name not in self._written:
                path = run.build_dir.scratch / name
                path.parent.mkdir(parents=True, exist_ok=True)
                write_wheel(path, wheel, packing)
            files.append(WheelFile(ZipReader(FileSource(path), name), name))
        modules = sorted({node.module for result in results for node in result.nodes if node.module})
        packages = (
            [path.removesuffix(".py").replace("/", ".") for path in run.plan.config.packages]
            if results[-1].wheel.part is None
            else []
        )
        excused = {name for result in results for name in result.left_to_the_system}
        verify(files, modules or packages, excused, run.plan.target, run.build_dir.root)


def write_symbols(path: Path, result: Linked, packing: Packing) -> None:
    items = [Item(name, content) for name, content in sorted(result.symbols.items())]
    with (
        path.open("wb") as file,
        report.Progress("symbols", sum(item.content.size for item in items)) as progress,
    ):
        writer = ZipWriter(file, packing, progress)
        writer.write(items)
        writer.finish()


def _check_size(path: Path, wheel: Wheel, limit: int | str | None) -> None:
    size = path.stat().st_size
    if isinstance(limit, int) and size > limit:
        largest = sorted(ZipReader.open(path).members, key=lambda member: member.packed_size, reverse=True)[
            :10
        ]
        raise WheelsetError(
            f"{wheel.id.filename} would be {report.size(size)}, and max-size is {report.size(limit)}. Its largest files, compressed:"
            + listing(f"{report.size(member.packed_size):>10}  {member.name}" for member in largest),
            "exclude files, move some to a part, or try strip=true or compression=small",
        )
