"""Padding for a run path, reserved when a binary is linked and filled in when it is packed.

The libraries' locations are known only after the build, and growing the run path then would mean copying and
patching a library of any size. With padding, the real path replaces it as the bytes are compressed.
"""

_NAME = "/wheelset-reserved-run-path"
RPATH_PADDING = _NAME.ljust(511, "_") + "/x"


def without_padding(output: bytes) -> bytes:
    """A tool's output, in which a link command is short enough to read."""
    return output.replace(RPATH_PADDING.encode(), _NAME.encode())
