"""The last stages, for a set that was just built and for one that was read from files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wheelset.config.model import Extension
from wheelset.host.redaction import hide_credentials
from wheelset.link.linker import LinkedWheel, link
from wheelset.link.options import LinkOptions
from wheelset.link.search import Reach
from wheelset.link.tags import python_tag
from wheelset.pack.write import Writer
from wheelset.target import Python
from wheelset.target.abi import StableAbi
from wheelset.wheel import build_record
from wheelset.wheel.build_record import BuildRecord
from wheelset.wheel.names import requirement_name
from wheelset.wheel.wheel import Wheel
from wheelset.wheel.wheel_set import WheelSet


class NewTags(NamedTuple):
    """What decides the tags of wheels that have none yet, besides their binaries."""

    python: Python
    configured: str | None
    """The `python-tag` key."""
    stable_abi: StableAbi | None
    is_platform_specific: bool
    """Whether the main wheel needs a platform tag even if it holds no binary."""
    extensions: Sequence[Extension] = ()
    """For what they claim about torch's stable ABI."""
    is_python_specific: bool = False
    """Whether the main wheel is for this Python alone, whatever its binaries need."""


class FinishOptions(NamedTuple):
    link: LinkOptions | None = None
    """None leaves every binary unread."""
    new_tags: NewTags | None = None
    """None keeps the Python tags that the wheels have."""
    prune: Callable[[list[LinkedWheel]], None] | None = None
    """Cuts down the GPU code of the linked binaries, and notes that in their wheels' records."""


def finish(wheel_set: WheelSet, options: FinishOptions, writer: Writer) -> list[LinkedWheel]:
    """Link, tag, prune, record and write the wheels of a set that are not read-only, and return them."""
    first_names = {part: part.id.filename for part in wheel_set.parts}
    if options.link is None:
        linked = [LinkedWheel(wheel) for wheel in wheel_set.writable]
    else:
        linked = link(wheel_set, options.link)
        for result in linked:
            _tag(result, options.link, options.new_tags)
            _record_files(result, options.link)
        if options.new_tags and any(
            result.nodes and _claims_an_abi(result, options.new_tags) for result in linked
        ):
            # Most wheels claim neither, and need not import the tables.
            from wheelset.pack.abi_claims import refuse_false_claims

            refuse_false_claims(linked, options.new_tags.extensions)
    if options.prune:
        options.prune(linked)
    for part, filename in first_names.items():
        wheel_set.main.rename_part(filename, part.id.filename)
    for result in linked:
        attach_record(result.wheel)
    writer.write(linked)
    return linked


def _tag(result: LinkedWheel, options: LinkOptions, new_tags: NewTags | None) -> None:
    wheel = result.wheel
    if result.platform_tag is None:
        result.tag_reason = "its binaries came from a wheel with that tag"
    else:
        wheel.retag(platform=result.platform_tag)
        wheel.purelib = wheel.purelib and not result.nodes
    serves_every_python = wheel.part and not any(node.binary.uses_python for node in result.nodes)
    if new_tags is None:
        if serves_every_python:
            wheel.retag(python="py3", abi="none")
        return
    # A new wheel's paths are final only now, and its tag says on which system they must be valid.
    wheel.manifest.check_portable(options.search.system.platform.os)
    configured = None if serves_every_python else new_tags.configured
    tag = python_tag(result.nodes, configured, new_tags.python, new_tags.stable_abi, wheel.id.tag.platform)
    wheel.retag(python=tag.python, abi=tag.abi)
    if new_tags.is_python_specific and not wheel.part:
        wheel.retag(python=new_tags.python.tag, abi=new_tags.python.abi)
    if not (result.nodes or wheel.part or new_tags.is_platform_specific):
        wheel.retag(platform="any")
        result.tag_reason = "it holds no binary"
        wheel.purelib = True


def _claims_an_abi(result: LinkedWheel, new_tags: NewTags) -> bool:
    wheel = result.wheel
    uses_torch = any("torch-stable" in extension.uses for extension in new_tags.extensions)
    return uses_torch or "abi3" in wheel.id.tag.abi or "torch" in map(requirement_name, wheel.requirements)


def _record_files(result: LinkedWheel, options: LinkOptions) -> None:
    record = result.wheel.record
    if record is None:
        return
    outputs = sorted((entry for entry in result.wheel.manifest if entry.native), key=lambda entry: entry.path)
    record.outputs = {entry.path: entry.moved_from or entry.path for entry in outputs}
    record.copies = {entry.path: entry.copy_of for entry in outputs if entry.copy_of}
    # Splitting a finished wheel looks only within the set, and so learns nothing about other libraries.
    if options.from_project or options.search.reach > Reach.SET:
        record.provided = record.provided | result.provided
        record.system = sorted(result.left_to_the_system)


def attach_record(wheel: Wheel) -> None:
    record = wheel.record
    if record and (_has_facts(record) or wheel.text(build_record.FILE)):
        # The value of an option may be a URL.
        wheel.set_text(build_record.FILE, hide_credentials(record.to_text()))


def _has_facts(record: BuildRecord) -> bool:
    """A wheel of plain sources needs no record, unless an index is to learn its variant from it."""
    of_files = record.outputs or record.part or record.parts
    of_gpus = record.gpu_archs or record.gpu_driver
    return bool(
        of_files or of_gpus or record.variant or record.system or record.ignore or record.allow_undefined
    )
