"""The sdist of a project that `init` has moved."""

from support import need
from support.compiling import module_source
from support.projects import unpack


def test_it_holds_the_ignored_files_that_the_build_needs_and_not_the_pruned(project, site, tmp_path):
    need("gcc")
    files = {
        "setup.py": """
            from setuptools import Extension, setup
            setup(name="demo", version="1.0", packages=["demo"], ext_modules=[Extension("demo._c", ["gen/c.c"])])
        """,
        ".gitignore": "gen/\nstamp.py\nsite/\n",
        "MANIFEST.in": "graft gen\ngraft site\nprune private\nprune shared\nprune docs\ninclude docs/kept.txt\n",
        "demo/__init__.py": "from .stamp import STAMP",
        "demo/stamp.py": "STAMP = 7",
        "gen/c.c": module_source("_c", "VALUE", '#include "../shared/value.h"'),
        "gen/windows.c": "",
        "shared/value.h": "#define VALUE 35",
        "site/index.html": "",
        "private/plan.txt": "",
        "docs/kept.txt": "",
    }
    project.write(files).commit()
    assert "MANIFEST.in adds site/index.html" in project.run("init", "--yes").stderr
    project.commit()
    sdist = unpack(project.build("--sdist"), tmp_path / "unpacked")
    assert [name for name in files if not (sdist / name).exists()] == ["site/index.html", "private/plan.txt"]
    assert site.install(sdist.build()).execute("import demo._c; print(demo._c.value() + demo.STAMP)") == "42"
