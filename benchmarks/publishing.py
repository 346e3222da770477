"""Adding a wheel to a large package index."""

import itertools
import json
import shutil
import zipfile
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from measure import WHEELSET, Row, Sample, emptied, in_turn, timed

COUNT = 10_000
PYTHONS = ("py310", "py311", "py312", "py313", "py314")


def write_wheel(folder: Path, name: str, version: str, python: str) -> Path:
    dist_info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": "",
        f"{dist_info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: >=3.10\n",
        f"{dist_info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {python}-none-any\n",
    }
    record = f"{dist_info}/RECORD,,\n"
    wheel = folder / f"{name}-{version}-{python}-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
            digest = urlsafe_b64encode(sha256(text.encode()).digest()).decode().rstrip("=")
            record += f"{path},sha256={digest},{len(text)}\n"
        archive.writestr(f"{dist_info}/RECORD", record)
    return wheel


def index(work: Path) -> Iterator[Row]:
    """All the wheels are of one project, which is the worst case: its whole page is read and written."""
    wheels = emptied(work / "index-wheels")
    for number in range(COUNT // len(PYTHONS)):
        for python in PYTHONS:
            write_wheel(wheels, "ember", f"1.{number}+cu130", python)
    site = work / "index-site"
    (whole,) = in_turn(lambda: timed(WHEELSET, "index", wheels, "-o", emptied(site)))
    # Only the pages stay at hand.
    for path in site.glob("simple/ember/*.whl*"):
        path.unlink()
    shutil.rmtree(wheels)
    wheels.mkdir()
    numbers = itertools.count()

    def add_one() -> Sample:
        wheel = write_wheel(wheels, "ember", f"2.{next(numbers)}+cu130", PYTHONS[0])
        return timed(WHEELSET, "index", wheel, "-o", site)

    (one,) = in_turn(add_one)
    page = json.loads((site / "simple/ember/index.json").read_bytes())
    assert len(page["files"]) == COUNT + next(numbers)
    yield Row(f"`index` adds a wheel to a project of {COUNT:,}", one, "its own time to index them all", whole)
