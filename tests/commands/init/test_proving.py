"""`wheelset init --prove`."""

import pytest
from support import need
from support.compiling import module_source
from support.wheels import make_wheel

from wheelset.commands.diff.side import Side
from wheelset.commands.init.prove.imports import compare_imports
from wheelset.commands.init.prove.verdict import Verdict

SETUP = """
    from setuptools import Extension, setup
    setup(
        name="demo",
        version="1.0",
        packages=["demo"],
        package_data={"demo": ["*.txt"]},
        install_requires=["packaging"],
        ext_modules=[Extension("demo._fast", ["fast.c"], define_macros=[("EXTRA", "1")])],
    )
"""
FAST = module_source("_fast").replace(
    "{NULL, NULL, 0, NULL}",
    '\n#ifdef EXTRA\n{"extra", value, METH_NOARGS, NULL},\n#endif\n{NULL, NULL, 0, NULL}',
)
FILES = {
    "setup.py": SETUP,
    "fast.c": FAST,
    "MANIFEST.in": "include NOTES\n",
    "NOTES": "",
    "demo/__init__.py": "",
    "demo/table.txt": "",
    "demo/uses.py": "import packaging.version",
    "demo/broken.py": "import absent_everywhere",
}


def contents(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def test_a_true_translation_is_proved_and_each_later_loss_is_found(project):
    need("gcc")
    project.write(FILES).commit()
    result = project.run("init", "--yes", "--prove")
    assert "proved: nothing is lost; 5 files compared, 3 modules imported" in result.stdout
    assert "demo.broken cannot be imported from either wheel" in result.stdout
    assert project.git("status", "--porcelain") == "?? pyproject.toml"

    (project / "setup.py").unlink()
    project.configure(
        """
        exclude = ["*.txt"]
        sdist.exclude = ["NOTES"]
        extensions = [{ name = "demo._fast", sources = ["fast.c"] }]
        """
    )
    lost = project.run("init", "--yes", "--prove", status=1).stdout.partition("\n\n")[0]
    assert "lost demo/table.txt" in lost
    assert "lost packaging" in lost
    assert "demo._fast no longer has extra" in lost
    assert "demo.uses can no longer be imported" in lost
    assert "the sdist lacks NOTES" in lost

    project.commit()
    assert "HEAD holds no older build" in project.run("init", "--yes", "--prove", status=1).stderr


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("raise SystemExit('no luck')", "nothing to compare with"),
        ("import time; time.sleep(600)", "--timeout"),
    ],
)
def test_an_old_build_that_fails_or_hangs_is_an_error(project, code, words):
    old = '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]\n'
    project.write({"pyproject.toml": old, "own.py": code}).commit()
    before = contents(project.configure())
    assert words in project.run("init", "--yes", "--prove", "--timeout", "2", status=1).stderr
    assert contents(project) == before


def test_there_must_be_an_old_build(project):
    assert "leave out --prove" in project.run("init", "--yes", "--prove", status=2).stderr
    assert not contents(project)


def test_a_module_that_crashes_or_hangs_does_not_hide_the_next(tmp_path):
    old = {"a.py": "", "b.py": "", "c.py": "__version__ = '1.0'"}
    new = {
        "a.py": "import os; os.abort()",
        "b.py": "import time; time.sleep(60)",
        "c.py": "__version__ = '0'",
    }
    sides = [Side.read([make_wheel(tmp_path / name, files)]) for name, files in (("old", old), ("new", new))]
    verdict = Verdict()
    compare_imports(*sides, tmp_path, {}, 1, verdict)
    assert sorted(verdict.losses) == [
        "a can no longer be imported: it crashed with signal 6",
        "b can no longer be imported: it took more than 1 seconds",
        "c.__version__ was 1.0, and is 0",
    ]
