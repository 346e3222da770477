"""Work that must grow no faster than its input. Each row sets one size against ten times a tenth of it."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Row, Sample, duration, emptied, hook, in_turn, timed, write_project

Run = Callable[[], Sample]

CMAKE = "cmake_minimum_required(VERSION 3.21)\nproject(demo NONE)\n"


def at_two_sizes(work: Path, label: str, small: int, prepare: Callable[[Path, int], Run]) -> Row:
    """`prepare` writes a project of a size, and returns the run to time. A ratio below 1 is worse than linear."""
    runs = [prepare(emptied(work / f"growth-{size}"), size) for size in (small, 10 * small)]
    for run in runs:
        run()
    few, many = in_turn(*runs)
    note = f"{duration(few)} for {small:,}, so {many.seconds / few.seconds:.1f} times as long"
    return Row(label.format(10 * small), many, f"ten times its own time for {small:,}", few.times(10), note)


def namesakes(work: Path) -> Iterator[Row]:
    def prepare(root: Path, count: int) -> Run:
        files = {f"python/demo/d{index}/__init__.py": f"A = {index}" for index in range(count)}
        files["CMakeLists.txt"] = CMAKE + "install(DIRECTORY python/demo DESTINATION .)"
        write_project(root, "wheelset", "demo", "[tool.wheelset]\npackages = []", files)
        return lambda: hook("wheelset", root)

    yield at_two_sizes(work, "`install(DIRECTORY)` of {:,} files of one name", 500, prepare)


def ignored(work: Path) -> Iterator[Row]:
    def prepare(root: Path, count: int) -> Run:
        files = {f"demo/d{index}/{name}": "" for index in range(count) for name in ("m.py", "out/log")}
        write_project(root, "wheelset", "demo", files={**files, "demo/__init__.py": "", ".gitignore": "out/"})
        timed("git", "init", "-q", cwd=root)
        timed("git", "add", "-A", cwd=root)
        return lambda: hook("wheelset", root)

    yield at_two_sizes(work, "a package with {:,} ignored folders", 1000, prepare)


def changed(work: Path) -> Iterator[Row]:
    def prepare(root: Path, count: int) -> Run:
        """One step names every input, so running it costs little beside finding what has changed."""
        rules = """
            file(GLOB inputs tables/*.txt)
            add_custom_command(OUTPUT table COMMAND ${CMAKE_COMMAND} -E touch table DEPENDS ${inputs})
            add_custom_target(tables ALL DEPENDS table)
            install(FILES ${CMAKE_BINARY_DIR}/table DESTINATION demo)
        """
        files = {"CMakeLists.txt": CMAKE + rules, "demo/__init__.py": "", "tables/0.txt": ""}
        write_project(root, "wheelset", "demo", files=files)
        edits = itertools.count()

        def edit_and_build() -> Sample:
            edit = next(edits)
            for index in range(count):
                (root / f"tables/{index}.txt").write_text(str(edit))
            return hook("wheelset", root)

        return edit_and_build

    yield at_two_sizes(work, "a rebuild after {:,} inputs have changed", 200, prepare)
