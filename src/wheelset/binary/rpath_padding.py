"""Room for a run path, reserved when a binary is linked and filled in when it is packed.

Where libraries will lie is known only after the build, and making room then would mean copying and
patching a library of any size. With room to spare, the path is laid over the bytes as they are compressed.
"""

RPATH_PADDING = "/wheelset-reserved-run-path".ljust(511, "_") + "/x"
