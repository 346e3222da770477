"""`unity` and `pch`, for extensions and for CMake."""

import pytest
from hypothesis import given, strategies
from support import need
from support.compiling import CompilerLog
from support.extensions import commands, value_of
from support.sums import sum_project, term

from wheelset.produce.unity import batches

each_kind = pytest.mark.parametrize("kind", ["extension", "cmake"])


@given(strategies.integers(1, 200), strategies.integers(1, 128))
def test_more_cores_only_cut_the_batches_further(count, cores):
    sources = list(range(count))
    usual = batches(sources, True)
    finer = batches(sources, True, cores)
    assert [source for batch in finer for source in batch] == sources
    assert len(finer) >= min(cores, count)
    assert max(map(len, usual)) <= 4
    assert all(any(set(batch) <= set(whole) for whole in usual) for batch in finer)


@each_kind
def test_eight_sources_are_two_batches_on_any_machine(project, site, tmp_path, kind):
    log = CompilerLog(tmp_path)
    sum_project(project, kind, 7, "unity = true")
    first = project.build("-j1", env=log.env).read_bytes()
    assert len(log.take()) == 2
    assert project.build("-j8", "--fresh", env=log.env).read_bytes() == first
    assert str(project.root).encode() not in first
    log.take()

    project.write({"src/s4.c": term(4, "104")})
    assert value_of(site, project.build(env=log.env)) == "128"
    assert len(log.take()) == 1


def test_an_install_build_has_a_batch_for_each_core(project, tmp_path):
    log = CompilerLog(tmp_path)
    sum_project(project, "extension", 7, "unity = true").install_build({"jobs": "4"}, env=log.env)
    assert len(log.take()) == 4


def test_sources_with_other_flags_or_languages_stay_apart(project, site, tmp_path):
    log = CompilerLog(tmp_path)
    sum_project(project, "extension", 4, 'unity = 9\nfile-flags."src/s2.c" = ["-DOWN=20"]')
    (project / "src/s4.c").unlink()
    project.write({"src/s2.c": term(2, "OWN"), "src/s4.cpp": term(4, "sizeof('a')")})
    project.write({"src/s3.c": term(3, before="#ifdef OWN\n#error\n#endif")})
    assert value_of(site, project.build(env=log.env)) == "25"
    assert log.take() == ["s2.c", "s3.c", "s4.cpp"]
    assert len(commands(project)) == 5


@pytest.mark.parametrize(
    ("kind", "suffix", "compiler"),
    [
        ("extension", ".c", "gcc"),
        ("extension", ".cpp", "clang++"),
        ("extension", ".cu", "nvcc"),
        ("cmake", ".cpp", "g++"),
    ],
)
def test_a_clash_is_explained_and_its_remedy_works(project, site, kind, suffix, compiler):
    need(compiler)
    env = {"CXX": compiler} if suffix == ".cpp" else {"TORCH_CUDA_ARCH_LIST": "9.0"}
    sum_project(project, kind, 2, "unity = 8", suffix)
    for number in (1, 2):
        helper = f"static int helper(void) {{ return {number}; }}"
        project.write({f"src/s{number}{suffix}": term(number, "helper()", helper)})
    message = project.refuse(env=env)
    assert f"src/s1{suffix} and src/s2{suffix} both declare" in message
    assert "helper" in message.partition("both declare")[2]
    remedy = message.rpartition("alone with ")[2].removeprefix("cmake.")
    assert value_of(site, project.append(remedy).build(env=env)) == "3"


def test_a_mistake_in_a_batch_is_not_called_a_clash(project):
    sum_project(project, "extension", 2, "unity = 8").write({"src/s1.c": term(1, "absent")})
    message = project.refuse()
    assert "both declare" not in message
    assert "src/s1.c failed in a batch" in message


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("unity = 0", "above 0"),
        ('unity = true\nunity-exclude = ["absent.c"]', "matches no file"),
        ('pch = ["a\\"b.h"]', "not the name of a header"),
    ],
)
def test_mistakes_are_refused(project, keys, words):
    assert words in sum_project(project, "extension", 1, keys).refuse()


@pytest.mark.parametrize(
    ("kind", "compiler", "keys"),
    [
        ("extension", "g++", 'pch = ["<big.h>"]'),
        ("extension", "clang++", 'pch = ["include/big.h"]\nunity = 2'),
        ("cmake", "g++", 'pch = ["big.h", "absent/from/this/target.h"]'),
        ("cmake", "g++", 'pch._m = ["include/big.h"]'),
    ],
)
def test_a_precompiled_header_is_used_and_never_stale(project, site, kind, compiler, keys):
    need(compiler)
    env = {"CXX": compiler}
    sum_project(project, kind, 2, keys, ".cpp")
    header = '#pragma once\n#pragma message "parsing big.h"\n#include "n.h"\n'
    project.write({"include/big.h": header, "include/n.h": "#define N 10"})
    project.write({"src/s1.cpp": term(1, "N", "#include <big.h>")})
    assert value_of(site, project.build(env=env)) == "12"
    assert "parsing big.h" in project.log

    project.write({"src/s2.cpp": term(2, "N", "#include <big.h>")})
    assert value_of(site, project.build(env=env)) == "20"
    assert "parsing big.h" not in project.log

    project.write({"include/n.h": "#define N 30"})
    assert value_of(site, project.build(env=env)) == "60"


def test_a_source_with_flags_of_its_own_includes_the_header_as_text(project, site):
    need("clang")
    sum_project(project, "extension", 2, 'pch = ["n.h"]\nfile-flags."src/s2.c" = ["-DN=5", "-O0"]')
    project.write({"include/n.h": "#ifndef N\n#define N 10\n#endif"})
    project.write({"src/s1.c": term(1, "N"), "src/s2.c": term(2, "N")})
    assert value_of(site, project.build(env={"CC": "clang"})) == "15"
