"""An object is compiled once for all the Pythons, torches and variants that would get the same one."""

import shutil
import sys

import pytest
from support import need, need_python
from support.compiling import CompilerLog
from support.environments import Site
from support.extensions import value_of
from support.sums import sum_project, term

VARIANTS = 'variants = { a.local = "a", b.local = "b" }'


@pytest.fixture
def log(tmp_path):
    return CompilerLog(tmp_path)


def test_only_what_includes_python_is_compiled_for_each(project, log, tmp_path):
    other = need_python("3.12" if sys.version_info[:2] != (3, 12) else "3.11")
    pythons = [f"--python={sys.executable}", f"--python={other}"]
    sum_project(project, "extension", 3)
    project.write({"src/s3.c": term(3, "PY_MINOR_VERSION", "#include <patchlevel.h>")})
    _, wheel = project.build_all(*pythons, env=log.env)
    assert log.take() == ["module.c", "module.c", "s1.c", "s2.c", "s3.c", "s3.c"]
    site = Site(tmp_path / "venv", other)
    assert value_of(site, wheel) == site.execute("import sys; print(3 + sys.version_info[1])")

    shared = wheel.read_bytes()
    project.build_all(*pythons, env=log.env)
    assert log.take() == []
    assert project.build(pythons[1], "--fresh", env=log.env).read_bytes() == shared
    assert len(log.take()) == 4


class TestVariants:
    @pytest.fixture
    def built(self, project, log):
        """Variant b has taken all its objects from a."""
        sum_project(project, "extension", 2, tool=VARIANTS)
        project.edit("pyproject.toml", '["include"]', '["first", "include"]')
        probe = "#include <n.h>\n#if __has_include(<more.h>)\n#define MORE 100\n#else\n#define MORE 0\n#endif"
        project.write(
            {"include/n.h": "#define N 1", "first/.keep": "", "src/s1.c": term(1, "N + MORE", probe)}
        )
        project.build_all("--variant=all", env=log.env)
        assert log.take() == ["module.c", "module.c", "s1.c", "s2.c"]
        return project

    @pytest.mark.parametrize(
        ("files", "value"),
        [
            ({"include/n.h": "#define N 5"}, "7"),
            ({"first/n.h": "#define N 6"}, "8"),
            ({"first/more.h": ""}, "103"),
            ({"src/s1.c": term(1, "9")}, "11"),
        ],
    )
    def test_a_change_is_seen_by_the_build_that_took_the_object(self, built, log, site, files, value):
        built.write(files)
        assert value_of(site, built.build("--variant=b", env=log.env)) == value
        assert log.take() == ["s1.c"]
        assert value_of(site, built.build("--variant=a", env=log.env)) == value
        assert log.take() == []

    def test_an_edit_during_the_build_is_reported(self, built, log, site):
        edit = '[ -z "$EDIT" ] || echo "#define N 5" > include/n.h\nexec '
        log.program.write_text(log.program.read_text().replace("exec ", edit))
        built.build_all("--variant=all", env=log.env)
        built.append("/* edited */", "module.c").build("--variant=b", env=log.env | {"EDIT": "yes"})
        assert "warning: include/n.h" in built.log
        assert value_of(site, built.build("--variant=b", env=log.env)) == "7"

    def test_other_flags_share_nothing(self, built, log):
        built.build("--variant=b", env=log.env | {"CFLAGS": "-O1"})
        assert log.take() == ["module.c", "s1.c", "s2.c"]

    def test_the_copies_outlast_the_other_build(self, built, log):
        shutil.rmtree(*built.root.glob("build/wheelset/a-*"))
        built.build("--variant=b", env=log.env)
        assert log.take() == []

    @pytest.mark.parametrize("damaged", ["**/s1-*.o", "**/evidence/*", "shared.json"])
    def test_damage_is_only_slower(self, built, log, site, damaged):
        paths = list(built.root.glob(f"build/wheelset/*/extensions/*/{damaged}"))
        assert paths
        for path in paths:
            path.write_bytes(b"\0damaged")
        assert value_of(site, built.build("--variant=b", env=log.env)) == "3"

    def test_a_precompiled_wheel_knows_what_the_taken_objects_read(self, built):
        (wheel,) = built.root.glob("dist/*+b-*.whl")
        built.write({"include/n.h": "#define N 5"})
        assert "include/n.h" in built.refuse("--variant=b", f"--precompiled={wheel}")


def test_a_package_that_each_environment_has_is_compared_by_content(project, log, site, tmp_path):
    header = "static const char *where(void) { return __FILE__; }\n#define N "
    sum_project(project, "extension", 1, tool=VARIANTS)
    project.edit("pyproject.toml", '["include"]', '["{site.headers}/headers"]')
    project.write({"src/s1.c": term(1, "N", "#include <n.h>\nconst char *(*keep)(void) = where;")})

    def build(name, number, *words):
        folder = type(project)(tmp_path / name)
        metadata = "Metadata-Version: 2.1\nName: headers\nVersion: 1\n"
        folder.write({"headers/n.h": f"{header}{number}", "headers-1.dist-info/METADATA": metadata})
        folder.write({"headers-1.dist-info/RECORD": "headers/n.h,,\n"})
        return project.build(*words, env=log.env | {"PYTHONPATH": folder.root})

    build("one", 1, "--variant=a")
    log.take()
    shared = build("two", 1, "--variant=b").read_bytes()
    assert log.take() == ["module.c"]
    assert value_of(site, build("three", 3, "--variant=b")) == "3"
    assert build("two", 1, "--variant=b", "--fresh").read_bytes() == shared


def test_cuda_objects_are_shared(project, log):
    need("nvcc")
    sum_project(project, "extension", 1, 'cuda-archs = ["9.0"]', ".cu", tool=VARIANTS)
    project.write({"src/s1.cu": term(1, before="__global__ void kernel(int *x) { *x = 1; }")})
    _, wheel = project.build_all("--variant=all", env=log.env)
    assert log.take().count("s1.cu") == 1
    shared = wheel.read_bytes()
    assert project.build("--variant=b", "--fresh", env=log.env).read_bytes() == shared
