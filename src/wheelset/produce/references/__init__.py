"""The paths that a build's configuration, CMake files, sources and scripts refer to, found without running them.

An sdist must serve every platform and option, and is made where no compiler need be. What one build read cannot
say that, so this reads every branch.
"""
