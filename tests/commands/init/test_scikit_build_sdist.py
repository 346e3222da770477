"""The rules of scikit-build-core's sdist. Its own archives say which files belong."""

import sys
import tarfile

import pytest
from support import need_module
from support.commands import run
from support.wheels import payload

HEAD = """\
[build-system]
requires = ["scikit-build-core"]
build-backend = "scikit_build_core.build"
[project]
name = "demo"
version = "1.0"
[tool.scikit-build]
wheel.cmake = false
"""
FILES = """
    notes.txt docs/a.md docs/keep.md native/a.c native/big/b.c src/demo/__init__.py src/demo/made.py
    src/demo/a.txt src/demo/private/key.txt src/demo/tests/test_a.py src/demo/sub/tests/b.py
""".split()  # noqa: SIM905
TABLES = {
    "an allow-list": """
        sdist.exclude = ["*"]
        sdist.include = ["pyproject.toml", "native", "/src/**/*.py"]
    """,
    "include over exclude": """
        sdist.exclude = ["docs/", "*.txt", "src/demo/private"]
        sdist.include = ["keep.md", "src/demo/made.py", "*.txt", "!key.txt", "!a.txt"]
        wheel.exclude = ["/tests"]
    """,
    "explicit": """
        sdist.inclusion-mode = "explicit"
        sdist.include = ["/pyproject.toml", "src/", "native/"]
        sdist.exclude = ["big", "private/"]
    """,
}


def members(archive):
    with tarfile.open(archive) as tar:
        return {item.name.partition("/")[2] for item in tar if item.isfile()} - {"wheelset-sdist.json"}


@pytest.mark.parametrize("name", TABLES)
def test_the_sdist_and_the_wheel_keep_their_files(project, tmp_path, name):
    need_module("scikit_build_core")
    project.write(dict.fromkeys(FILES, "")).write(
        {"pyproject.toml": HEAD + TABLES[name], ".gitignore": "made.py"}
    )
    project.commit()
    old = tmp_path / "old"
    code = "import sys, scikit_build_core.build as b; b.build_sdist(sys.argv[1]); b.build_wheel(sys.argv[1])"
    run(sys.executable, "-c", code, old, cwd=project.root)

    assert "by hand" not in project.run("init", "--yes").stderr
    assert members(project.build("--sdist")) == members(*old.glob("*.tar.gz"))
    assert sorted(payload(project.build())) == sorted(payload(*old.glob("*.whl")))
