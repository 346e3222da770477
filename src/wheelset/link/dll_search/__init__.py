"""Where Windows will look for a wheel's DLLs. There are no run paths, so the package's Python code decides that.

`paths` works out what an expression in that code may be, `evidence` finds the calls that matter and the files that
run first, and `search` follows Windows' order with what they found. Nothing of the package is run.
"""
