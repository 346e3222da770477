"""Precompiled wheels that almost match."""

import os
import zipfile

import pytest
from support.compiling import module_source
from support.wheels import make_wheel, member, payload

EXTENSION = 'extensions = [{ name = "demo._m", sources = ["src/*.c"], include-dirs = ["first", "second"] }]\npackages = ["demo"]'
NO_INDEX = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": None, "PIP_CONFIG_FILE": os.devnull}


@pytest.fixture
def extension(project):
    files = {
        "demo/__init__.py": "",
        "first/other.h": "",
        "second/n.h": "#define N 1",
        "src/m.c": module_source("_m", "N", "#include <n.h>"),
    }
    return project.write(files).configure(EXTENSION)


class TestDonors:
    def test_a_source_that_was_deleted_or_renamed(self, extension):
        donor = extension.write({"src/b.c": "int b;"}).build("-o", "donor")
        (extension / "src/b.c").rename(extension / "src/c.c")
        refusal = extension.refuse(f"--precompiled={donor}")
        assert "src/b.c is missing" in refusal and "src/c.c is new" in refusal

    def test_a_template_that_cmake_configures(self, copy_of):
        plain = copy_of("plain").write({"x.h.in": "1"}).append("configure_file(x.h.in x.h)", "CMakeLists.txt")
        donor = plain.build("-o", "donor")
        assert "x.h.in changed" in plain.write({"x.h.in": "2"}).refuse(f"--precompiled={donor}")

    def test_another_project_with_the_same_sources(self, extension):
        donor = extension.build("-o", "donor")
        extension.edit("pyproject.toml", "demo._m", "demo._other")
        assert "extensions changed" in extension.refuse(f"--precompiled={donor}")

    @pytest.mark.parametrize(
        "tag", ["py3-none-manylinux_2_99_x86_64", "py3-none-musllinux_1_2_x86_64", "cp399-abi3-linux_x86_64"]
    )
    def test_tags_that_are_close(self, project, tmp_path, tag):
        donor = make_wheel(tmp_path, {"demo/x.bin": "x"}, tag=tag)
        assert "cannot be the donor" in project.configure().refuse(
            f"--precompiled={donor}", "--precompiled-check=false"
        )

    def test_a_module_that_the_checkout_has_deleted_stays_deleted(self, extension):
        donor = extension.write({"demo/old.py": "", "demo/old.yaml": ""}).build("-o", "donor")
        for name in ("old.py", "old.yaml"):
            (extension / "demo" / name).unlink()
        assert not [name for name in payload(extension.build(f"--precompiled={donor}")) if "old" in name]

    def test_a_leftover_of_an_in_place_build_gives_way(self, extension):
        donor = extension.build("-o", "donor")
        (name,) = [name for name in payload(donor) if name.endswith(".so")]
        extension.write({name: member(donor, name) + b"stale"})
        assert member(extension.build(f"--precompiled={donor}"), name) == member(donor, name)

    def test_a_donor_whose_binary_was_swapped(self, extension, tmp_path):
        donor = extension.build("-o", "donor")
        with zipfile.ZipFile(donor) as old, zipfile.ZipFile(tmp_path / donor.name, "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(b"GCC", b"BAD"))
        assert "does not match its hash" in extension.refuse(f"--precompiled={tmp_path / donor.name}")

    @pytest.mark.parametrize(
        ("source", "words"),
        [
            ("ftp://example.org/a.whl", "does not exist"),
            ("pyproject.toml", "not a"),
            ("http://[x/a.whl", "not a valid URL"),
        ],
    )
    def test_sources_that_are_no_donor(self, project, source, words):
        assert words in project.configure().refuse(f"--precompiled={source}", env=NO_INDEX)
