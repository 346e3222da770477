"""What an sdist holds, and the wheels that it builds."""

import os
import sys
import tarfile
from pathlib import Path

import pytest
from support.projects import Project, unpack
from support.wheels import requires


def in_sdist(path):
    with tarfile.open(path) as archive:
        return sorted(name.partition("/")[2] for name in archive.getnames())


class TestSdist:
    def test_it_is_complete_and_reproducible(self, project, tmp_path):
        library = Project(tmp_path / "library").write({"lib.c": ""})
        library.commit()
        project.write(
            {
                ".gitignore": "secret\nreq/\n",
                "secret": "",
                "req/a.txt": "-r b.txt\n",
                "req/b.txt": "b\n",
                "gpu.md": "",
                "skip.txt": "",
            }
        ).configure(
            'sdist.exclude = ["skip.txt"]\n[tool.wheelset.variants.gpu]\nrequirements = ["req/a.txt"]\nreadme = "gpu.md"',
            'version = "1.0"\ndynamic = ["dependencies", "readme", "classifiers"]',
        )
        project.commit()
        project.git("submodule", "add", "-q", library.root, "third")
        project.write({"demo/new.py": "", "notes.txt": ""})
        sdist = project.build("--sdist")
        expected = [
            ".gitignore",
            ".gitmodules",
            "PKG-INFO",
            "demo/__init__.py",
            "demo/new.py",
            "gpu.md",
            "pyproject.toml",
            "req/a.txt",
            "req/b.txt",
            "third/lib.c",
            "wheelset-sdist.json",
        ]
        assert in_sdist(sdist) == expected
        first = sdist.read_bytes()
        os.utime(project / "gpu.md", (5, 5))
        assert project.build("--sdist", umask=0o077).read_bytes() == first
        info = (unpack(sdist, tmp_path) / "PKG-INFO").read_text()
        assert (
            "Metadata-Version: 2.2" in info
            and "Dynamic: Requires-Dist" in info
            and "Dynamic: Description" in info
        )
        assert "Dynamic: Classifier" not in info and "Dynamic: Version" not in info

    def test_an_empty_submodule_is_an_error(self, project, tmp_path):
        library = Project(tmp_path / "library").write({"lib.c": ""})
        library.commit()
        project.configure().commit()
        project.git("submodule", "add", "-q", library.root, "third")
        project.commit()
        project.git("submodule", "deinit", "-f", "third")
        assert "git submodule update --init" in project.refuse("--sdist")

    def test_without_git_it_holds_what_is_not_ignored_and_none_of_our_own_output(self, project):
        project.configure().write(
            {".gitignore": "*.log\n", "a.log": "", "docs/.gitignore": "!keep.log\n", "docs/keep.log": ""}
        ).build()
        assert in_sdist(project.build("--sdist")) == [
            ".gitignore",
            "PKG-INFO",
            "demo/__init__.py",
            "docs/.gitignore",
            "docs/keep.log",
            "pyproject.toml",
            "wheelset-sdist.json",
        ]

    def test_it_builds_the_same_wheel_without_git(self, copy_of, tmp_path):
        plain = (
            copy_of("plain")
            .edit("pyproject.toml", 'version = "1.0"\n', "")
            .edit("pyproject.toml", '"scripts"', '"version"')
        )
        plain.append('[tool.wheelset]\nversion.git = true\nbuild-info = "plain/info.py"').commit()
        plain.git("tag", "2.0")
        unpacked = unpack(plain.build("--sdist"), tmp_path / "somewhere" / "much deeper")
        assert unpacked.build(umask=0o077).read_bytes() == plain.build().read_bytes()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_an_sdist_of_windows_files_builds_the_same_wheel(project, tmp_path, encoding):
    project.configure(
        'version.file = "v.txt"\nrequirements = ["r.txt"]', 'dynamic = ["version", "dependencies"]'
    )
    files = {
        "v.txt": "1.0\n",
        "r.txt": "-r more/r.txt\n",
        "more/r.txt": "six\n",
        "pyproject.toml": (project / "pyproject.toml").read_text(),
    }
    project.write({path: text.replace("\n", "\r\n").encode(encoding) for path, text in files.items()})
    wheel = project.build()
    assert (
        requires(wheel) == ["six"]
        and unpack(project.build("--sdist"), tmp_path / "sdist").build().read_bytes() == wheel.read_bytes()
    )


class TestSdistVersions:
    @pytest.fixture
    def sdist(self, project, tmp_path):
        project.configure('version.git = true\nlocal = "git{commit}"', 'dynamic = ["version"]').commit()
        project.git("tag", "v1.0")
        return unpack(project.build("--sdist"), tmp_path / "vendored")

    def test_inside_another_repository_with_other_tags(self, sdist):
        sdist.commit()
        sdist.git("tag", "v9.0")
        assert sdist.install_build().name == "demo-1.0-py3-none-any.whl"

    def test_with_nightly_variables_left_in_the_shell(self, sdist):
        wheel = sdist.install_build(env={"WHEELSET_NIGHTLY": "1", "WHEELSET_BUILD_NUMBER": "3"})
        assert wheel.name == "demo-1.0-py3-none-any.whl" and "is ignored" in sdist.log


def test_a_files_rule_brings_ignored_files_but_no_secret_and_nothing_built(project, tmp_path):
    project.configure(
        """
        files = [{ from = "data", to = "demo" }]
        commands = [{ run = ["touch", "data/made.txt"], outputs = ["data/made.txt"] }]
        """
    )
    library = Path(sys.executable).read_bytes()
    files = {"data/table.txt": "", "data/.env": "", "data/made.txt": "", "data/libold.so": library}
    project.write({".gitignore": "data/\n", **files}).commit()
    sdist = unpack(project.build("--sdist"), tmp_path / "unpacked")
    assert [name for name in files if (sdist / name).exists()] == ["data/table.txt"]
    assert "data/libold.so" in project.log
