"""Runs a project's old build in this process, and reports what it does in the format of `observed.py`.

It patches the interpreter beyond repair, so it runs in a process of its own, on a copy of the project.
"""
