"""Padding for a run path, reserved when a binary is linked and filled in when it is packed.

The libraries' locations are known only after the build, and growing the run path then would mean copying and
patching a library of any size. With padding, the real path replaces it as the bytes are compressed.
"""

RPATH_PADDING = "/wheelset-reserved-run-path".ljust(511, "_") + "/x"
