"""Precompiled wheels that almost match."""

import os
import zipfile

import pytest
from support.extensions import with_two_include_dirs
from support.wheels import make_wheel, member, payload

NO_INDEX = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": None, "PIP_CONFIG_FILE": os.devnull}


@pytest.fixture
def extension(project):
    return with_two_include_dirs(project)


class TestNearMatches:
    def test_a_source_that_was_deleted_or_renamed(self, extension):
        precompiled = extension.write({"src/b.c": "int b;"}).build("-o", "published")
        (extension / "src/b.c").rename(extension / "src/c.c")
        refusal = extension.refuse(f"--precompiled={precompiled}")
        assert "src/b.c is missing" in refusal
        assert "src/c.c is new" in refusal

    def test_a_template_that_cmake_configures(self, copy_of):
        plain = copy_of("plain").write({"x.h.in": "1"}).append("configure_file(x.h.in x.h)", "CMakeLists.txt")
        precompiled = plain.build("-o", "published")
        assert "x.h.in changed" in plain.write({"x.h.in": "2"}).refuse(f"--precompiled={precompiled}")

    def test_another_project_with_the_same_sources(self, extension):
        precompiled = extension.build("-o", "published")
        extension.edit("pyproject.toml", "demo._m", "demo._other")
        assert "extensions changed" in extension.refuse(f"--precompiled={precompiled}")

    @pytest.mark.parametrize(
        "tag", ["py3-none-manylinux_2_99_x86_64", "py3-none-musllinux_1_2_x86_64", "cp399-abi3-linux_x86_64"]
    )
    def test_tags_that_are_close(self, project, tmp_path, tag):
        precompiled = make_wheel(tmp_path, {"demo/x.bin": "x"}, tag=tag)
        assert "cannot be the precompiled wheel" in project.configure().refuse(
            f"--precompiled={precompiled}", "--precompiled-check=false"
        )

    def test_a_module_that_the_checkout_has_deleted_stays_deleted(self, extension):
        precompiled = extension.write({"demo/old.py": "", "demo/old.yaml": ""}).build("-o", "published")
        for name in ("old.py", "old.yaml"):
            (extension / "demo" / name).unlink()
        assert not [
            name for name in payload(extension.build(f"--precompiled={precompiled}")) if "old" in name
        ]

    def test_a_leftover_of_an_in_place_build_is_replaced(self, extension):
        precompiled = extension.build("-o", "published")
        (name,) = [name for name in payload(precompiled) if name.endswith(".so")]
        extension.write({name: member(precompiled, name) + b"stale"})
        assert member(extension.build(f"--precompiled={precompiled}"), name) == member(precompiled, name)

    def test_a_precompiled_wheel_whose_binary_was_swapped(self, extension, tmp_path):
        precompiled = extension.build("-o", "published")
        with zipfile.ZipFile(precompiled) as old, zipfile.ZipFile(tmp_path / precompiled.name, "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(b"GCC", b"BAD"))
        assert "does not match its hash" in extension.refuse(f"--precompiled={tmp_path / precompiled.name}")

    @pytest.mark.parametrize(
        ("source", "words"),
        [
            ("ftp://example.org/a.whl", "does not exist"),
            ("pyproject.toml", "not a"),
            ("http://[x/a.whl", "not a valid URL"),
        ],
    )
    def test_sources_that_name_no_wheel(self, project, source, words):
        assert words in project.configure().refuse(f"--precompiled={source}", env=NO_INDEX)
