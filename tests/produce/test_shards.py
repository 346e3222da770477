"""`shard`, `objects` and `time-limit`."""

import re
import shutil

import pytest
from hypothesis import given, strategies
from support import need
from support.compiling import CompilerLog
from support.extensions import value_of
from support.projects import Project
from support.sums import sum_project, term

from wheelset.config.settings import Shard
from wheelset.produce.scheduling.shards import deal

each_kind = pytest.mark.parametrize("kind", ["extension", "cmake"])
GENERATED = """
add_custom_command(OUTPUT made.h COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/made.in made.h DEPENDS made.in)
target_sources(_m PRIVATE made.h)
target_include_directories(_m PRIVATE ${CMAKE_BINARY_DIR})
"""


@pytest.fixture(autouse=True)
def _ccache():
    need("ccache")


def checkout(project, name):
    """The project as another machine has it."""
    folder = project.root.parent / name
    shutil.copytree(project.root, folder, ignore=shutil.ignore_patterns("build", "dist"))
    return Project(folder)


def counts(project):
    """How many objects the last build took and compiled."""
    return tuple(map(int, re.search(r"took (\d+) objects from .*, and compiled (\d+)", project.log).groups()))


@given(
    strategies.dictionaries(strategies.text(), strategies.integers(1, 1000), min_size=1),
    strategies.integers(1, 9),
)
def test_the_shares_are_the_whole_and_are_balanced(costs, total):
    shares = [deal(costs, Shard(number + 1, total)) for number in range(total)]
    assert sorted(name for share in shares for name in share) == sorted(costs)
    loads = [sum(costs[name] for name in share) for share in shares]
    assert max(loads) - min(loads) <= max(costs.values())


@pytest.mark.parametrize(
    ("kind", "keys", "flags"),
    [
        ("extension", "", ["--build-type=RelWithDebInfo"]),
        ("extension", 'unity = 2\npch = ["stdio.h"]', []),
        ("cmake", "", []),
        ("cmake", "", ["--build-type=RelWithDebInfo"]),
    ],
)
def test_shards_of_other_machines_join_to_the_plain_wheel(project, tmp_path, kind, keys, flags):
    sum_project(project, kind, 4, keys)
    if kind == "cmake":
        project.append(GENERATED, "CMakeLists.txt").write({"made.in": "const char *made = __FILE__;"})
        project.write({"src/s1.c": term(1, before="#include <made.h>")})
    objects = tmp_path / "the objects"
    compiled = 0
    for number in (1, 2):
        shard = checkout(project, f"shard{number}")
        assert shard.build_all(f"--shard={number}/2", f"--objects={objects / str(number)}", *flags) == []
        assert counts(shard)[1] > 0
        compiled += counts(shard)[1]
    joiner = checkout(project, "joiner")
    joined = joiner.build(f"--objects={objects}", *flags)
    assert counts(joiner) == (compiled, 0)
    assert joined.read_bytes() == project.build(*flags).read_bytes()


def test_a_shard_gets_one_heavy_source_or_several_light_ones(project, tmp_path):
    log = CompilerLog(tmp_path)
    sum_project(project, "extension", 4)
    project.write(
        {"include/big.h": "int declared(void);\n" * 200_000, "src/s3.c": term(3, before="#include <big.h>")}
    )
    project.build_all("--shard=1/2", "--objects=objects", env=log.env)
    assert [name for line in log.take_lines() for name in re.findall(r"s\d\.c", line)] == ["s3.c"]


def test_a_shard_fills_the_folder_even_if_the_build_dir_is_current(project):
    sum_project(project, "extension", 1).build("--objects=first")
    project.build_all("--shard=1/1", "--objects=second")
    assert counts(project) == (0, 2)
    assert project.build_all("--shard=9/9", "--objects=second") == []


@pytest.mark.parametrize("damage", ["garbage", "truncated", "files for folders", "a file", "edited source"])
def test_a_damaged_or_foreign_folder_is_only_slower(project, site, tmp_path, damage):
    objects = tmp_path / "objects"
    sum_project(project, "extension", 2).build_all("--shard=1/1", f"--objects={objects}")
    for entry in list(objects.glob("ccache/??/*")):
        if damage == "garbage":
            entry.write_bytes(entry.read_bytes()[:-40] + b"x" * 40)
        elif damage == "truncated":
            entry.write_bytes(entry.read_bytes()[:9])
        elif damage == "files for folders" and entry.exists():
            shutil.rmtree(entry.parent)
            entry.parent.touch()
    if damage == "a file":
        shutil.rmtree(objects)
        objects.write_text("mine")
    joiner = checkout(project, "joiner")
    expected = "3"
    if damage == "edited source":
        joiner.write({"src/s2.c": term(2, "20")})
        expected = "21"
    assert value_of(site, joiner.build(f"--objects={objects}")) == expected
    assert counts(joiner)[1] > 0


@each_kind
def test_ccache_sees_an_edit_that_only_one_of_nvccs_passes_does(project, site, tmp_path, kind):
    need("nvcc")
    sum_project(project, kind, 1, suffix=".cu")
    env = {"WHEELSET_LAUNCHER": "ccache", "CCACHE_DIR": tmp_path / "cache", "TORCH_CUDA_ARCH_LIST": "9.0"}
    for value in ("1", "2"):
        project.write({"src/s1.cu": f"#ifndef __CUDA_ARCH__\n{term(1, value)}#endif\n"})
        assert value_of(site, project.build(env=env)) == value


@each_kind
def test_the_time_limit_keeps_what_is_compiled(project, site, tmp_path, kind):
    sum_project(project, kind, 2, "optional = true" if kind == "extension" else "")
    log = CompilerLog(tmp_path)
    stall = tmp_path / "stall"
    stall.touch()
    log.program.write_text(
        log.program.read_text().replace(
            "exec ", f'case "$*" in *s2.c*) [ ! -e "{stall}" ] || sleep 600 ;; esac\nexec '
        )
    )
    if kind == "cmake":
        project.build_all("--configure-only", env=log.env)
    message = project.refuse("--time-limit=6s", "-j3", status=75, env=log.env)
    assert "stopped at the time limit" in message
    assert log.take() == ["module.c", "s1.c", "s2.c"]
    stall.unlink()
    assert value_of(site, project.build("--time-limit=1h30m", env=log.env)) == "3"
    assert log.take() == ["s2.c"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--shard=1/2"], "add --objects"),
        (["--shard=0/2", "--objects=o"], "1/4"),
        (["--shard=3/2", "--objects=o"], "1/4"),
        (["--time-limit=soon"], "5h30m"),
        (["--time-limit=0"], "above 0"),
    ],
)
def test_mistakes_are_refused(project, arguments, words):
    assert words in project.configure().refuse(*arguments, status=2)


def test_an_installer_cannot_ask_for_a_shard(project):
    settings = {"shard": "1/2", "objects": "o"}
    assert "writes no wheel" in project.configure().call_hook("build_wheel", "dist", settings, status=2)
