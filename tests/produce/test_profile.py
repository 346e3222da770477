"""`profile`, and what is done with the times and memory that steps took."""

import json
import re
import sys

import pytest
from support.compiling import CompilerLog
from support.sums import sum_project, term

from wheelset.produce.scheduling.costs import Cost, Costs
from wheelset.target.resources import job_count

GIB = 1 << 30
HUNGRY = "import time; data = b'x' * (300 << 20); time.sleep(2)"


def with_hungry_source(folder, name):
    """A log whose launcher takes 300 MiB and two seconds for one source."""
    log = CompilerLog(folder)
    hungry = f'case "$*" in *{name}*) "{sys.executable}" -c "{HUNGRY}" ;; esac\nexec '
    log.program.write_text(log.program.read_text().replace("exec ", hungry))
    return log


@pytest.mark.parametrize("kind", ["extension", "cmake"])
def test_the_slow_source_is_named_and_then_compiled_first(project, tmp_path, kind):
    log = with_hungry_source(tmp_path, "s3.c")
    sum_project(project, kind, 3)
    project.write({"include/big.h": "int declared(void);\n" * 100_000})
    project.write({f"src/s{number}.c": term(number, before="#include <big.h>") for number in (1, 2)})
    project.build("--profile", "--quiet", "-j1", env=log.env)
    assert "s3.c" not in log.take_lines()[0]
    assert re.search(r"slowest compiles:\n.*\n +\d+\.\d s +3\d\d\.\d MiB +src/s3.c\n", project.log)
    assert re.search(r"critical path, .* in 2 steps:\n.*\n.* src/s3.c\n.* _m\.", project.log)
    assert re.search(r"costliest headers:\n(.*\n)*.* 2 +big.h\n", project.log)

    (trace,) = project.root.glob("build/wheelset/*/profile-*.json")
    assert str(trace) in project.log
    slices = {
        event["name"]: event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"
    }
    assert slices["src/s3.c"]["dur"] >= 2e6
    assert slices["src/s3.c"]["args"]["on the critical path"]
    assert not slices["src/s1.c"]["args"]["on the critical path"]

    project.build("--profile", env=log.env)
    assert "this build compiled nothing" in project.log
    assert "MiB  src/s3.c" in project.log
    log.take_lines()
    project.build("--fresh", "-j1", env=log.env)
    assert "s3.c" in log.take_lines()[0]


def test_a_pure_project_has_no_profile(project):
    project.configure().build("--profile")
    assert "there is no profile" in project.log


@pytest.mark.parametrize(
    ("peaks", "jobs"), [([], 8), ([GIB // 10] * 50, 8), ([7 * GIB] * 3, 2), ([10 * GIB], 6), ([99 * GIB], 1)]
)
def test_as_many_jobs_run_as_fit_beside_the_hungriest(peaks, jobs):
    assert job_count(8, 16 * GIB, GIB, peaks) == jobs


def test_remembered_memory_bounds_a_build(project):
    sum_project(project, "extension", 1).build()
    (file,) = project.root.glob("build/wheelset/*/costs.json")
    costs = Costs(file, "extensions")
    costs.learn({"obj/killed.o": Cost(0, 1 << 50)}, through_cache=False)
    costs.save()
    project.write({"src/s1.c": term(1, "5")}).build("-v")
    assert " -j 1 " in project.log
    # That step does not exist.
    assert max(Costs(file, "extensions").peaks) < GIB


def test_a_caches_hit_does_not_replace_the_cost_of_the_compile(tmp_path):
    costs = Costs(tmp_path / "costs.json", "cmake")
    costs.learn({"a.o": Cost(60_000, GIB)}, through_cache=True)
    costs.learn({"a.o": Cost(900, 1)}, through_cache=True)
    assert costs.steps == {"a.o": (60_000, GIB)}
    costs.learn({"a.o": Cost(900, 1)}, through_cache=False)
    assert costs.steps == {"a.o": (900, 1)}


@pytest.mark.parametrize(
    "text", ["", "[]", '{"format": 1, "cmake": {"a.o": ["x", 1]}}', '{"format": 1, "cmake": 3}']
)
def test_damaged_costs_are_forgotten(tmp_path, text):
    (tmp_path / "costs.json").write_text(text)
    assert Costs(tmp_path / "costs.json", "cmake").steps == {}
