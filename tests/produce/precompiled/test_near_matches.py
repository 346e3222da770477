"""Precompiled wheels that almost match."""

import os
import platform
import sys
import zipfile

import pytest
from support.extensions import with_two_include_dirs
from support.wheels import make_wheel, member, payload

from wheelset.config.overrides import Invocation
from wheelset.produce.precompiled.query import query_for
from wheelset.resolve.load import load_spec
from wheelset.target import Platform, Target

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
        "tag",
        [
            "py3-none-manylinux_2_99_x86_64",
            "py3-none-musllinux_1_2_x86_64",
            "cp399-abi3-linux_x86_64",
            "py399-none-linux_x86_64",
            "cp310-abi3t-linux_x86_64",
        ],
    )
    def test_tags_that_are_close(self, project, tmp_path, tag):
        precompiled = make_wheel(tmp_path, {"demo/x.bin": "x"}, tag=tag)
        assert "cannot be the precompiled wheel" in project.configure().refuse(
            f"--precompiled={precompiled}", "--precompiled-check=false"
        )

    @pytest.mark.parametrize(
        ("ours", "older", "newer", "words"),
        [
            ("macosx_12_0_arm64", "macosx_10_9_universal2", "macosx_14_0_arm64", "needs macOS 14.0"),
            ("manylinux_2_24_x86_64", "manylinux2014_x86_64", "manylinux_2_28_x86_64", "needs glibc 2.28"),
            ("musllinux_1_1_x86_64", "musllinux_1_1_x86_64", "musllinux_1_2_x86_64", "needs musl 1.2"),
        ],
    )
    def test_a_wheel_for_a_newer_system(self, project, tmp_path, ours, older, newer, words):
        options = (f"--target={ours}", f"--precompiled={tmp_path / 'store'}")
        make_wheel(tmp_path / "store", {"demo/x.bin": "newer"}, tag=f"py3-none-{newer}")
        assert words in project.configure().refuse(*options)
        make_wheel(tmp_path / "store", {"demo/x.bin": "older"}, tag=f"py3-none-{older}")
        assert member(project.build(*options), "x.bin") == b"older"

    def test_on_a_mac_its_own_version_counts_unless_a_release_states_one(self, project, monkeypatch):
        """The Mac is mocked."""
        monkeypatch.setattr(platform, "mac_ver", lambda: ("14.5", ("", "", ""), "arm64"))

        def oldest(settings, **env):
            spec = load_spec(project.configure().root, Invocation({}, settings, env))
            mac = Target(spec.target.python, Platform("macos", "aarch64", "", (11, 0)), env)
            query = query_for(spec, None)._replace(spec=spec._replace(target=mac))
            with monkeypatch.context() as patch:
                patch.setattr(sys, "platform", "darwin")
                return query.platform.version

        assert oldest({}, MACOSX_DEPLOYMENT_TARGET="11.0") == (14, 0)
        assert oldest({"release": "true"}) == (14, 0)
        assert oldest({"release": "true"}, MACOSX_DEPLOYMENT_TARGET="11.0") == (11, 0)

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
