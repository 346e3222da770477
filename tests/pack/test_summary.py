"""What a build and a repair say when they end."""

from itertools import takewhile

import pytest
from support import need
from support.commands import wheelset, written
from support.compiling import module_source, shared_library
from support.wheels import make_wheel

from wheelset.host import report

NEEDS_GLIBC_2_25 = "#include <sys/random.h>\nint g(char *p) { return getentropy(p, 1); }"


@pytest.fixture
def linking(project, tmp_path):
    """A module that needs a library to bundle, one of the system's, and one of its own part."""
    need("gcc")
    for name in ("libout.so", "libcuda.so.1"):
        shared_library(tmp_path / "lib" / name, "int f(void) { return 0; }")
    shared_library(project / "demo/lib/libcore.so", "int c(void) { return 0; }")
    libraries = f'"{tmp_path}/lib/libout.so", "{tmp_path}/lib/libcuda.so.1", "demo/lib/libcore.so"'
    return project.write(
        {"m.c": module_source("m", before=NEEDS_GLIBC_2_25), "demo/__init__.py": ""}
    ).configure(
        f"""
        libraries.search = ["{tmp_path}/lib"]
        parts.core = {{ name = "demo-core", files = ["demo/lib/**"] }}
        extensions = [{{ name = "demo.m", sources = ["m.c"], link-flags = ["-Wl,--no-as-needed", {libraries}] }}]
        """,
        project='version = "1.0"\ndynamic = ["dependencies"]',
    )


def summary_of(log, wheel):
    """The lines about one wheel, after the one with its name and size."""
    heading = f" {wheel.name} ({report.size(wheel.stat().st_size)})\n"
    assert heading in log
    return list(takewhile(lambda line: line.startswith("  "), log.partition(heading)[2].splitlines()))


def test_a_build_says_why_each_wheel_has_its_tag_and_where_its_libraries_are(linking):
    part, main = linking.build_all()
    tag, *libraries = summary_of(linking.log, main)
    assert tag.startswith("  tagged manylinux_2_2") and "because demo/m." in tag and "getentropy" in tag
    assert libraries == [
        "  bundled: libout.so",
        "  left to the user's system: libcuda.so.1",
        "  linked from demo-core: libcore.so",
    ]
    (tag,) = summary_of(linking.log, part)
    assert tag.endswith("because its binaries need nothing newer") and "manylinux1" not in tag

    _, main = linking.build_all("--no-repair")
    assert "because repair is off" in summary_of(linking.log, main)[0]
    assert "  found on this machine, and not bundled: libout.so\n" in linking.log

    linking.build_all("--quiet")
    assert [line.partition(":")[0] for line in linking.log.splitlines()] == ["warning", "hint"]


def test_a_hooks_wheel_says_if_it_cannot_be_published(linking):
    wheel = linking.install_build()
    assert (
        summary_of(linking.log, wheel)[-1]
        == "  this wheel cannot be published; `wheelset build` makes one that can"
    )
    linking.install_build({"release": "true"})
    assert "wheelset: built" in linking.log and "cannot be published" not in linking.log
    linking.install_build(hook="build_editable")
    assert "built demo 1.0 as editable\n" in linking.log and "cannot be published" not in linking.log


def test_a_pure_wheel_from_a_hook_can_be_published(project):
    wheel = project.configure().install_build()
    assert summary_of(project.log, wheel) == ["  tagged any, because it holds no binary"]


def test_the_warnings_come_again_at_the_end(project):
    project.configure('gpu-archs = "9.0"').build()
    message = "gpu-archs is set, and no binary has CUDA code"
    assert f"warning: {message}\n" in project.log
    assert project.log.endswith(f"1 warning, repeated from above:\n  - {message}\n")


def test_a_matrix_has_one_summary_at_its_end(project):
    project.configure('variants = { a = { local = "a" }, b = { local = "b" } }\nmatrix.variant = ["a", "b"]')
    assert len(project.build_all("--matrix")) == 2
    assert project.log.partition("wheelset: building b\n")[2].count("wheelset: built demo-1.0+") == 2


def test_a_failed_build_claims_no_wheel(project):
    project.configure('variants = { a = { local = "a" }, b = { local = "b", max-size = 1 } }')
    assert "wheelset: built" not in project.refuse("--variant", "all")


def test_repair_ends_the_same_way(tmp_path):
    need("gcc")
    outside = shared_library(tmp_path / "libout.so", "int f(void) { return 0; }")
    top = shared_library(tmp_path / "libtop.so", NEEDS_GLIBC_2_25, "-Wl,--no-as-needed", outside)
    wheel = make_wheel(tmp_path, {"d/libtop.so": top.read_bytes()}, tag="py3-none-linux_x86_64")

    def summary(*flags):
        result = wheelset("repair", wheel, "--add-path", tmp_path, "-o", tmp_path / "out", *flags)
        return summary_of(result.stderr, *written(result))

    assert summary("--plat", "manylinux_2_34_x86_64", "--only-plat") == [
        "  tagged manylinux_2_34_x86_64, because that was asked for",
        "  bundled: libout.so",
    ]
    assert summary("--no-update-tags", "--exclude", "libout.so") == [
        "  tagged linux_x86_64, because --no-update-tags keeps the tag that it had",
        "  left to the user's system: libout.so",
    ]
