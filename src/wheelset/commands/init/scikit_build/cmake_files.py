"""The text of a project's CMake files, for the questions that a search can answer."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path

from wheelset.commands.init.tree import source_files, text_of


# A setup.py is translated once for each platform and option.
@lru_cache(maxsize=2)
def cmake_text(root: Path, source_dir: str = ".") -> str:
    """All of them together, without their comments."""
    folders = [root]
    source = (root / source_dir).resolve()
    if not source.is_relative_to(root.resolve()):
        folders.append(source)
    paths = [folder / name for folder in folders for name in source_files(folder)]
    texts = [text_of(path) for path in paths if path.name == "CMakeLists.txt" or path.suffix == ".cmake"]
    return re.sub(r"(?m)(^|\s)#.*", "", "\n".join(texts))
