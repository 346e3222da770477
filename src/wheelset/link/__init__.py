"""The link stage: finds where each shared library is, and makes the set's binaries find it there.

`analysis` says where each dependency is, `findings` and `symbols` what is wrong with that, and `repairs` what to
change. None of them changes anything, and the commands that only examine wheels use them too. `linker` runs them,
applies the repairs, and adds the loaders.
"""
