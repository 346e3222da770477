"""The typed model of `[tool.wheelset]` and of the settings, and how both are read."""
