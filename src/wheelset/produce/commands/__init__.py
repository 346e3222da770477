"""`[[tool.wheelset.commands]]`: any other build system, or a generator. `stage.py` is the place to start."""
