"""Decides which channels a file belongs in."""

from __future__ import annotations

from wheelset.commands.index import filenames
from wheelset.commands.index.folder import is_channel_name
from wheelset.commands.index.uploads import Upload
from wheelset.host.errors import WheelsetError
from wheelset.wheel.names import normalize

DEFAULT_CHANNEL = "simple"


def channels_of(upload: Upload, uploads: list[Upload]) -> list[str]:
    """Where a file goes when no channel is asked for. A part goes wherever its main wheels do."""
    mains = [other for other in uploads if _is_part_of(upload, other)]
    channels = [channel for main in mains or [upload] for channel in _own_channels(main, uploads)]
    return list(dict.fromkeys(channels))


def _own_channels(upload: Upload, uploads: list[Upload]) -> list[str]:
    # An installer chooses among the standard variants on one page.
    if upload.variant_document or not upload.variant:
        return [DEFAULT_CHANNEL]
    if not is_channel_name(upload.variant):
        raise WheelsetError(
            f'{upload.filename} is of the variant "{upload.variant}", which cannot be the name of a channel',
            "choose one with --channel",
        )
    null_variant = upload.filename.removesuffix(".whl") + "-null.whl"
    if any(other.filename == null_variant for other in uploads):
        # This is the plain copy, for those that read that page and know nothing of variants.
        return [upload.variant, DEFAULT_CHANNEL]
    return [upload.variant]


def _is_part_of(upload: Upload, main: Upload) -> bool:
    named = [part for part in main.parts if normalize(part.name) == upload.project]
    if not any(filenames.can_stand_for(upload.filename, part) for part in named):
        return False
    # The parts of two variants may have one name.
    return main.loads_part_of(upload.part_build)
