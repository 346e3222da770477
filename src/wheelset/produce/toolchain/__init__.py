"""Compilers, their launchers, and the environment in which they run."""
