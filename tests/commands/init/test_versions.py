"""`wheelset init` for projects whose version comes from versioneer or setuptools-scm."""

import sys

import pytest
from support import need_module
from support.commands import run
from support.projects import unpack

from wheelset.commands.init.draft import Draft
from wheelset.commands.init.existing import read_existing
from wheelset.commands.init.scm import translate_scm

VERSIONEER_SETUP = """
    import versioneer
    from setuptools import setup
    setup(name="demo", version=versioneer.get_version(), packages=["demo"], cmdclass=versioneer.get_cmdclass())
"""
VERSIONEER_CFG = """
    [versioneer]
    VCS = git
    style = pep440
    tag_prefix = demo-core-
    versionfile_source = demo/_version.py
    versionfile_build = demo/_version.py
"""
SCM = """
    [build-system]
    requires = ["setuptools", "setuptools-scm"]
    build-backend = "setuptools.build_meta"
    [project]
    name = "demo"
    dynamic = ["version"]
    [tool.setuptools_scm]
    version_file = "src/demo/_version.py"
"""


def old_sdist(project, tmp_path):
    code = "import sys, setuptools.build_meta as b; b.build_sdist(sys.argv[1])"
    run(sys.executable, "-B", "-c", code, tmp_path / "old", cwd=project.root)
    return unpack(next((tmp_path / "old").iterdir()), tmp_path / "unpacked")


def test_versioneers_module_follows_the_tag_and_in_an_sdist_the_stated_version(project, site, tmp_path):
    need_module("versioneer")
    project.write(
        {"setup.py": VERSIONEER_SETUP, "setup.cfg": VERSIONEER_CFG, "demo/__init__.py": ""}
    ).commit()
    run(sys.executable, "-B", "-m", "versioneer", "install", "--vendor", cwd=project.root)
    first = project.commit()
    project.git("tag", "demo-core-1.4")
    sdist = old_sdist(project, tmp_path)
    code = "import demo; print(demo.__version__, demo._version.get_versions()['full-revisionid'])"

    project.run("init", "--yes")
    second = project.commit()
    project.git("tag", "demo-core-1.5")
    project.git("tag", "v9.0")
    assert site.install(project.build()).execute(code) == f"1.5 {second}"

    sdist.run("init", "--yes")
    sdist.edit("pyproject.toml", 'version = "1.4"', 'version = "2.0"')
    assert site.install(sdist.build()).execute(code) == f"2.0 {first}"


def test_the_file_of_setuptools_scm_follows_the_version_in_an_sdist(project, site, tmp_path):
    need_module("setuptools_scm")
    project.write({"pyproject.toml": SCM, "src/demo/__init__.py": "from ._version import *"}).commit()
    project.git("tag", "v1.4")
    sdist = old_sdist(project, tmp_path)
    assert (sdist / "src/demo/_version.py").exists()
    sdist.run("init", "--yes")
    sdist.edit("pyproject.toml", 'version = "1.4"', 'version = "2.0rc1"')
    code = "import demo; print(demo.__version__, demo.__version_tuple__, demo.commit_id)"
    assert site.install(sdist.build()).execute(code) == "2.0rc1 (2, 0, 'rc1') None"


def test_the_templates_of_setuptools_scm_are_kept_under_scikit_build_core(project, site):
    toml = """
        [build-system]
        requires = ["scikit-build-core"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "demo"
        dynamic = ["version"]
        [tool.scikit-build]
        wheel.cmake = false
        metadata.version.provider = "scikit_build_core.metadata.setuptools_scm"
        [tool.setuptools_scm]
        version_file = "demo/about.py"
        version_file_template = "ABOUT = {{'v': {version!r}, 't': {version_tuple}, 'n': '{scm_version.node}'}}"
        write_to = "version.h"
        write_to_template = '#define VERSION "{version}"'
    """
    commit = project.write({"pyproject.toml": toml, "demo/__init__.py": ""}).commit()
    project.run("init", "--yes")
    project.git("tag", "v3.1")
    printed = site.install(project.build()).execute("import demo.about; print(demo.about.ABOUT)")
    assert printed == str({"v": "3.1", "t": (3, 1), "n": f"g{commit}"})
    assert (project / "version.h").read_text() == '#define VERSION "3.1"'


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({}, {}, "only 0.0.0"),
        (
            {"PKG-INFO": "Version: 1.0"},
            {"write_to": "v.py", "write_to_template": "{scm_version.branch}"},
            "v.py",
        ),
    ],
)
def test_what_cannot_be_known_is_a_blocker(project, files, options, words):
    draft = Draft()
    translate_scm(read_existing(project.write(files).root), draft, options, lambda path: path)
    (blocker,) = draft.blockers
    assert words in blocker
