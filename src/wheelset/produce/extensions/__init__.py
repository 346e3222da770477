"""The producer for extension modules that need no CMake."""
