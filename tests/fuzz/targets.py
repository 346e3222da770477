"""Each target hands bytes to a parser and uses the result as wheelset does. Only WheelsetError may escape."""

import base64
import hashlib
import io
import json
import tempfile
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import seeds
from support.cuda import fatbin_node

from wheelset.archive.reader import Zipped, ZipReader
from wheelset.archive.wheelfile import WheelFile
from wheelset.binary import elf_edit, read_binary
from wheelset.binary.elf_forwarder import forwarded_to, write_forwarder
from wheelset.binary.gpu import gpu_code
from wheelset.binary.macho_edit import Edit, NoRoom, edit_macho
from wheelset.binary.model import reading
from wheelset.commands.check import structure
from wheelset.commands.check.pypi import check_for_pypi
from wheelset.commands.check.verdict import Verdict
from wheelset.commands.diff import spelling
from wheelset.config.gpu_archs import CudaArch
from wheelset.host import report
from wheelset.host.errors import Problems, WheelsetError
from wheelset.link.finished import best_tag, examine
from wheelset.pack.gpu.prune import Pruning
from wheelset.pack.gpu.rewrite import GpuEdit, edit_gpu_code
from wheelset.pack.savings import estimate_savings
from wheelset.resolve.requirements_file import RequirementsReader
from wheelset.target import Target
from wheelset.wheel import build_record as record
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest
from wheelset.wheel.wheel import Wheel, WheelName
from wheelset.wheel.wheel_set import WheelSet

TARGET = Target.probe(None, {})


class InMemory:
    def __init__(self, data):
        self.size, self.read_at = len(data), Generated(data).read_at


def zip_archive(data):
    archive = ZipReader(InMemory(data), "fuzz.zip")
    for member in archive.members:
        with suppress(WheelsetError):
            content = Zipped(archive, member)
            head = content.read_at(0, 4)
            whole = content.read()
            assert len(whole) == member.size
            assert (head, content.read_at(3, 9)) == (whole[:4], whole[3:12])
    archive.stray_bytes()


def wheel(data):
    filename, metadata, described, points, loader, name, rows = [*data.split(seeds.SEPARATOR), *[b""] * 6][:7]
    files = {
        f"{seeds.INFO}/METADATA": metadata,
        f"{seeds.INFO}/WHEEL": described,
        "demo/_wheelset_loader.py": loader,
        name.decode(errors="replace").replace("\0", "")[:200] or "a": b"",
    }
    file = WheelFile(ZipReader(InMemory(_packed(files, rows)), "fuzz.whl"), filename.decode(errors="replace"))
    loaded, verdict = file.load(), Verdict("")
    structure.check_metadata(file, loaded, verdict)
    check_for_pypi(file, loaded, verdict)
    loaded.load_record()
    best_tag(examine(WheelSet(loaded), TARGET, Problems()))
    spelling.fields(loaded.metadata)
    spelling.entry_points(points.decode(errors="replace"))
    for line in loaded.metadata.all("Requires-Dist"):
        spelling.requirement(line, "extra")


def _packed(files, more_rows):
    rows = [
        b'"%s",sha256=%s,%d\n'
        % (name.encode(), base64.urlsafe_b64encode(hashlib.sha256(data).digest()), len(data))
        for name, data in files.items()
    ]
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in {**files, f"{seeds.INFO}/RECORD": b"".join(rows) + more_rows}.items():
            archive.writestr(name, data)
    return stream.getvalue()


def binary(data):
    content = Generated(data)
    found = read_binary(content, "fuzz.so")
    if found is None:
        return
    gpu_code(content, found)
    assert found.weak_imports | found.bindings.keys() <= found.imports
    assert {binding.library for binding in found.bindings.values()} <= set(found.needed)
    assert found.uses_python or not found.modules
    # Exports are read only when they are used.
    for name in [*found.exports.names, *found.imports, "a.dll#1"]:
        found.exports.defines(name, None)
        found.exports.defines(name, "V1")
    if found.format == "elf":
        with reading("fuzz.so"):
            forwarder = write_forwarder(content, soname="a", needed="b", run_path="c", for_linkers=True)
        assert forwarded_to(Generated(forwarder)) == "b"
    for run_path in (None, "", "$ORIGIN") if found.format == "elf" else ():
        with suppress(WheelsetError):
            if edited := elf_edit.overlay(content, run_path, found.needed[:1], True):
                assert len(edited.read()) == len(data)
                read_binary(edited, "edited.so")
    if found.format == "macho":
        edit = Edit(
            "@rpath/new", dict.fromkeys(found.needed[1:], "joined"), found.needed[:1], ["@loader_path"]
        )
        with suppress(NoRoom), reading("fuzz.so"):
            edited = edit_macho(content, edit)
            assert len(edited.read()) == len(data)
            read_binary(edited, "edited.so")


@cache
def _scratch():
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "other.txt").write_text("six<2\n")
    return folder


def requirements(data):
    root = Path(_scratch().name)
    (root / "requirements.txt").write_bytes(data)
    report.reset()
    report.set_level(quiet=True, verbose=False)
    found = RequirementsReader(root, {"TOKEN": "secret"}, len(data) % 2 == 0).read(["requirements.txt"])
    for requirement in found.required:
        assert "\n" not in str(requirement), "it would add a header to METADATA"


def build_record(data):
    loaded = Wheel(WheelName("demo", "1.0"), Manifest([Entry("demo/a.so", Generated("text"), "fuzz")]))
    loaded.set_text(record.FILE, data.decode(errors="surrogateescape"))
    loaded.load_record()
    examine(WheelSet(loaded), TARGET, Problems())
    text = loaded.record.to_text()
    assert json.loads(text)["build"] == loaded.record.build
    assert record.parse_record(text, "fuzz").to_text() == text


def fat_binary(data):
    """What is written can be read again, and holds no image that the input lacked."""
    node = fatbin_node(data)
    before = gpu_code(node.entry.content, node.binary)
    estimate_savings([node])
    report.set_level(quiet=True, verbose=False)
    with tempfile.TemporaryDirectory() as scratch:
        edit = GpuEdit(Pruning([CudaArch("86", False)], ["_Z5spare*"]), 1, Path(scratch), threads=1)
        edit_gpu_code([node], edit)
        assert node.entry.content.size == len(data) + 16
        assert gpu_code(node.entry.content, node.binary).keys() <= before.keys()


# name: (target, seeds)
TARGETS = {
    "zip": (zip_archive, seeds.zip_archives),
    "wheel": (wheel, seeds.wheels),
    "binary": (binary, seeds.binaries),
    "fatbin": (fat_binary, seeds.fat_binaries),
    "requirements": (requirements, seeds.requirements),
    "record": (build_record, seeds.records),
}


def attempt(name, data):
    """Whether the parser accepted the input."""
    try:
        TARGETS[name][0](data)
    except WheelsetError:
        return False
    return True
