"""What PyPI would refuse in a wheel or an sdist. The rules are those of warehouse's `forklift/legacy.py`."""

from __future__ import annotations

import configparser
import re
from collections.abc import Iterator

from wheelset.archive.wheelfile import WheelFile
from wheelset.commands.check.pypi_metadata import Refusal, check_description, metadata_refusals
from wheelset.commands.check.sdist import Sdist
from wheelset.commands.check.verdict import ERROR, Finding, Verdict
from wheelset.host import report
from wheelset.link.graph import Node
from wheelset.wheel.names import escape
from wheelset.wheel.wheel import Wheel

SIZE_LIMIT = 100 << 20
_MAX_RATIO = 50
_RATIO_APPLIES_ABOVE = 64 << 20

_LINUX_ARCHS = "x86_64|i686|aarch64|armv7l|ppc64le|s390x"
_PLATFORM_TAGS = (
    "any|win32|win_(amd64|arm64|ia64)|linux_armv[67]l",
    "manylinux(1|2010)_(x86_64|i686)",
    f"manylinux2014_({_LINUX_ARCHS}|ppc64)",
    rf"manylinux_\d+_\d+_({_LINUX_ARCHS}|riscv64|ppc64)",
    rf"musllinux_\d+_\d+_({_LINUX_ARCHS}|riscv64)",
    # macOS went from 15 to 26, and PyPI adds each later version as it appears.
    r"macosx_(10_\d+|(1[1-5]|2[6-9]|[3-9]\d)_0)_(ppc|ppc64|i386|x86_64|arm64|intel|fat|fat3|fat64|universal2?)",
    r"ios_\d+_\d+_(arm64|x86_64)_(iphoneos|iphonesimulator)",
    r"android_\d+_(armeabi_v7a|arm64_v8a|x86|x86_64)",
    r"pyemscripten_\d+_\d+_wasm32",
)


def check_for_pypi(file: WheelFile, wheel: Wheel, verdict: Verdict) -> None:
    metadata = wheel.text("METADATA") or ""
    refusals = [
        *_name_refusals(file),
        *_tag_refusals(wheel),
        *metadata_refusals(metadata),
        *_entry_point_refusals(file),
        *_compression_refusals(file),
    ]
    for refusal in refusals:
        verdict.add(ERROR, "pypi", refusal.message, refusal.hint)
    check_description(metadata, verdict)


def check_sdist_for_pypi(sdist: Sdist, verdict: Verdict) -> None:
    metadata = str(sdist.metadata)
    for refusal in [*_sdist_name_refusals(sdist), *metadata_refusals(metadata)]:
        verdict.add(ERROR, "pypi", refusal.message, refusal.hint)
    check_description(metadata, verdict)


def size_refusal(size: int, max_size: int | None, remedy: str, *, pypi: bool) -> Finding | None:
    """A stated limit holds for any index, and replaces PyPI's."""
    if max_size is not None:
        if size > max_size:
            message = f"it is {report.size(size)}, and --max-size is {report.size(max_size)}"
            return Finding(ERROR, "size", message, remedy)
    elif pypi and size > SIZE_LIMIT:
        message = f"it is {report.size(size)}, and PyPI's default limit is 100 MiB"
        hint = f"ask PyPI for a higher limit and state it with --max-size, or {remedy}"
        return Finding(ERROR, "pypi", message, hint)
    return None


def check_size(
    file: WheelFile, nodes: list[Node], verdict: Verdict, max_size: int | None, *, pypi: bool
) -> None:
    size = file.archive.source.size
    if found := size_refusal(size, max_size, "run `wheelset split`", pypi=pypi):
        verdict.add(found.level, found.code, found.message, f"{found.hint}{_advice(nodes, size)}")


def _advice(nodes: list[Node], size: int) -> str:
    # Few wheels are too large, and the others need not import this.
    from wheelset.pack.savings import estimate_savings

    return estimate_savings(nodes).as_hint(size)


def _name_refusals(file: WheelFile) -> Iterator[Refusal]:
    name, version, _ = file.filename.split("-", 2)
    hint = "run `wheelset edit -o DIR` to write the wheel again with the normalized name"
    if name != escape(name):
        yield Refusal(f"PyPI refuses a file name that starts with {name} and not with {escape(name)}", hint)
    elif file.dist_info != f"{name}-{version}.dist-info":
        yield Refusal(f"PyPI looks for {name}-{version}.dist-info, and the folder is {file.dist_info}", hint)
    if "+" in file.id.version:
        hint = "build with -C local=none, or run `wheelset edit --local none`"
        yield Refusal(f"PyPI refuses the local version {file.id.version}", hint)


def _sdist_name_refusals(sdist: Sdist) -> Iterator[Refusal]:
    expected = f"{escape(sdist.project)}-{sdist.version}.tar.gz"
    if sdist.path.name != expected:
        yield Refusal(f"PyPI refuses an sdist that is not named {expected}", "build it with a newer backend")
    if sdist.version.local:
        yield Refusal(f"PyPI refuses the local version {sdist.version}", "build with -C local=none")


def _tag_refusals(wheel: Wheel) -> Iterator[Refusal]:
    for tag in wheel.id.tag.platform.split("."):
        if any(re.fullmatch(pattern, tag.lower()) for pattern in _PLATFORM_TAGS):
            continue
        hint = "retag it with `wheelset edit`, or publish it on an index of your own"
        if tag.startswith("linux_"):
            hint = "build it with `wheelset build`, or run `wheelset repair`, to get a manylinux tag"
        yield Refusal(f"PyPI refuses the tag {tag}", hint)
    if wheel.id.label:
        yield Refusal("PyPI does not take variant wheels while PEP 825 is a draft")


class _EntryPoints(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        """Names differ by case."""
        return optionstr


def _entry_point_refusals(file: WheelFile) -> Iterator[Refusal]:
    text = file.text("entry_points.txt") or ""
    parser = _EntryPoints(delimiters=("=",))
    try:
        # This fails for the surrogates that stand for bytes which are not UTF-8.
        text.encode()
        parser.read_string(text, "entry_points.txt")
    except (UnicodeError, configparser.Error) as error:
        reason = " ".join(str(error).split())
        yield Refusal(f"PyPI refuses an entry_points.txt that is not an INI file in UTF-8: {reason}")
        return
    for section in filter(parser.has_section, ("console_scripts", "gui_scripts")):
        for name in parser[section]:
            if not re.fullmatch(r"[\w.-]+", name):
                hint = "use only letters, digits, underscores, dots and hyphens"
                yield Refusal(f'PyPI refuses the script name "{name}"', hint)


def _compression_refusals(file: WheelFile) -> Iterator[Refusal]:
    unpacked = sum(member.size for member in file.archive.members)
    ratio = unpacked / file.archive.source.size
    if unpacked > _RATIO_APPLIES_ABOVE and ratio > _MAX_RATIO:
        yield Refusal(
            f"it unpacks to {ratio:.0f} times its size, and above {_MAX_RATIO} PyPI takes it for a zip bomb",
            "leave out or shrink the files that are mostly repetition",
        )
