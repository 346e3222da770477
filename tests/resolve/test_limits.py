"""Requirements files beyond the limits in docs/limits.md are refused."""

import json
import os

import pytest
from support.limits import cap_resources, refused

from wheelset.host import text
from wheelset.resolve import requirements_file


@pytest.fixture
def with_requirements(project):
    return project.configure('requirements = ["r0.txt"]', 'version = "1.0"\ndynamic = ["dependencies"]')


def test_a_text_file_that_is_too_large(with_requirements):
    os.truncate(with_requirements.write({"r0.txt": "numpy\n"}) / "r0.txt", text.MAX_TEXT_SIZE << 6)
    assert "larger than 64 MiB" in refused("plan", cwd=with_requirements.root)


def test_includes_that_are_too_deep(with_requirements):
    depth = requirements_file.MAX_DEPTH
    # Each file includes the next twice, so reading every path would never end.
    with_requirements.write({f"r{n}.txt": f"-r r{n + 1}.txt\n-c r{n + 1}.txt\n" for n in range(depth)})
    with_requirements.write({f"r{depth}.txt": "numpy\n"})
    assert "include each other" in refused("plan", cwd=with_requirements.root)
    with_requirements.write({f"r{depth - 1}.txt": "numpy\n"})
    planned = json.loads(with_requirements.run("plan", "--json", preexec_fn=cap_resources).stdout)
    assert planned["wheels"][0]["requires"] == ["numpy"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("-f " + "x" * (8 << 20), "longer than 1 MiB"),
        ("x \\\n" * 2_000_000, "longer than 1 MiB"),
        ("!\n" * 5_000_000, "the rest of it was not read"),
        ("x; " + "(" * 100_000, "is not a requirement"),
        ("-r " + "x" * 5000, "does not exist"),
    ],
    ids=["line", "continued line", "mistakes", "brackets", "path"],
)
def test_a_requirements_file_beyond_the_limits(with_requirements, content, message):
    with_requirements.write({"r0.txt": content.encode()})
    assert message in refused("plan", cwd=with_requirements.root)
