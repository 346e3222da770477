"""An editable install of a package with a built module and a built library, and random edits of its sources."""

import json
import random
import shutil

from support.commands import run, source_env
from support.compiling import module_source
from support.environments import Site
from support.projects import Project

CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(demo C)
find_package(Python REQUIRED COMPONENTS Development.Module)
python_add_library(_m MODULE WITH_SOABI c/m.c)
target_compile_definitions(_m PRIVATE LEVEL=${LEVEL})
install(TARGETS _m DESTINATION demo)
file(WRITE ${CMAKE_BINARY_DIR}/built.txt built)
install(FILES ${CMAKE_BINARY_DIR}/built.txt DESTINATION demo/lib)
install(DIRECTORY installed/ DESTINATION demo/by_cmake)
"""
TOOL = """
options.LEVEL = 1
exclude = ["**/tests/**"]
packages = { demo = "PACKAGE", "demo.far.away" = "elsewhere" }
files = [{ from = "assets/**/*.txt", to = "demo/assets" }]
"""
INIT = """
from pathlib import Path

from ._m import value

BUILT = (Path(__file__).resolve().parent / "lib/built.txt").read_text()


class Thing:
    pass
"""
TEST = """
import demo.plain

def test_it():
    assert (demo.value(), demo.BUILT, demo.plain.twice(2)) == (1, "built", 4)

def test_failure():
    demo.plain.fail()
"""
# What a program can learn about the package: its modules with their values, and its files with their contents.
DESCRIBE = """
import importlib, importlib.resources, importlib.util, json, os, pkgutil, sys, demo

def files(folder, prefix):
    for item in folder.iterdir():
        if item.is_dir() and item.name not in ("__pycache__", "tests"):
            yield from files(item, f"{prefix}{item.name}/")
        elif item.is_file():
            yield prefix + item.name, None if item.name.endswith(".so") else item.read_text()

def value_of(name):
    try:
        return getattr(importlib.import_module(name), "X", "no X")
    except ModuleNotFoundError:
        return "absent"

listed = [(m.name, m.ispkg) for m in pkgutil.walk_packages(demo.__path__, "demo.") if ".tests" not in m.name]
values = {name: value_of(name) for name in sys.argv[1:]}
resources = sorted(files(importlib.resources.files("demo"), ""))
beside = sorted(files(demo.Path(demo.__file__).parent, ""))
print(json.dumps({"listed": sorted(listed), "values": values, "resources": resources, "beside": beside}))
"""

# Each mapped folder, with the package that it feeds.
FOLDERS = {"src/demo": "demo", "elsewhere": "demo.far.away", "installed": "demo.by_cmake", "assets": None}
NAMES = ("a", "b", "c")


def sample(project, package="src/demo"):
    files = {
        "CMakeLists.txt": CMAKE,
        "c/m.c": module_source("_m", "LEVEL"),
        f"{package}/__init__.py": INIT,
        f"{package}/py.typed": "",
        f"{package}/plain.py": "def twice(x: int) -> int:\n    return 2 * x\n\ndef fail():\n    raise ValueError\n",
        f"{package}/tests/__init__.py": "",
        f"{package}/tests/conftest.py": "",
        f"{package}/tests/test_it.py": TEST,
        f"{package}/far/__init__.py": "",
        "elsewhere/__init__.py": "",
        "installed/__init__.py": "",
        "assets/first.txt": "",
    }
    return project.write(files).configure(TOOL.replace("PACKAGE", package))


def develop(project, site, *arguments, **more):
    project.run("develop", "--no-deps", "--python", site.python, *arguments, **more)
    return project


class EditableWalk:
    """After each random edit, the editable install must look as a fresh wheel does."""

    def __init__(self, seed, folder):
        self.random = random.Random(seed)
        self.project = sample(Project(folder / "project"))
        self.editable = Site(folder / "editable")
        self.fresh = Site(folder / "fresh")
        develop(self.project, self.editable)
        self.history = []

    def take_steps(self, count):
        for _ in range(count):
            for _ in range(4):
                self._edit()
            self.fresh.install(self.project.build())
            assert self._describe(self.editable) == self._describe(self.fresh), self.history[-8:]

    def _describe(self, site):
        packages = filter(None, FOLDERS.values())
        names = [f"{package}.{name}" for package in packages for name in NAMES]
        names += [f"{outer}.{name}" for outer in names for name in NAMES]
        env = {"PYTHONDONTWRITEBYTECODE": None, "PYTHONPATH": None}
        result = run(site.python, "-c", DESCRIBE, *names, cwd=site.root, env=env)
        assert result.stderr == ""
        return json.loads(result.stdout)

    def _any_path(self):
        parts = self.random.choices(NAMES, k=self.random.choice([1, 1, 2]))
        ending = self.random.choice([".py", ".py", "/__init__.py", ".txt"])
        return self.project / self.random.choice(list(FOLDERS)) / ("/".join(parts) + ending)

    def _edit(self):
        ours = [
            path
            for folder in FOLDERS
            for path in sorted((self.project / folder).rglob("*"))
            if path.stem in NAMES
        ]
        action = self.random.choice(["write", "write", "write", "delete", "rename"]) if ours else "write"
        path = self._any_path() if action == "write" else self.random.choice(ours)
        self.history.append(f"{action} {path.relative_to(self.project.root)}")
        if action == "write":
            path.parent.mkdir(parents=True, exist_ok=True)
            # Python tells an edit by size and by whole seconds, and neither changes here.
            path.write_text(f"X = {len(self.history) + 10_000}")
        elif action == "rename":
            target = path.with_stem(self.random.choice(NAMES))
            if not target.is_dir():
                path.replace(target)
        elif path.is_dir():
            shutil.rmtree(path)
            # As git leaves it, when another branch lacks the package.
            (path / "__pycache__").mkdir(parents=True)
        else:
            path.unlink()


def with_wheelset(site):
    """The variables under which an environment can rebuild with the wheelset under test."""
    site.share("packaging", "platformdirs", "pyproject-metadata", "pathspec", "tomli", "abi3info")
    return source_env()
