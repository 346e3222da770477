"""The CMake producer."""
