"""Which wheels an interpreter installs, and which stable ABI it builds."""

import os
from itertools import product

import pytest
from packaging import tags
from support.plans import failure

from wheelset.target import Target

HOST = Target.probe(None, os.environ)


def python_of(version):
    minor = int(version.removesuffix("t").partition(".")[2])
    suffix = HOST.platform.suffix_for("cp" + version.replace(".", ""))
    return HOST.python._replace(version=(3, minor, 0), free_threaded=version.endswith("t"), ext_suffix=suffix)


@pytest.mark.parametrize("version", ["3.10", "3.14", "3.14t", "3.15", "3.15t", "3.16t"])
def test_packaging_agrees_about_the_tags_that_a_python_installs(version):
    python = python_of(version)
    accepted = {
        *tags.cpython_tags(python.version[:2], [python.abi], ["any"]),
        *tags.compatible_tags(python.version[:2], python.tag, ["any"]),
    }
    pythons = ["py2", "py3", "py312", "py2.py3", "cp39", "cp310", "cp314", "cp315", "cp316", "pp310"]
    abis = ["none", "abi3", "abi3t", "abi3.abi3t", "cp310", "cp314t", "cp315", "cp315t"]
    for python_tag, abi_tag in product(pythons, abis):
        is_accepted = not accepted.isdisjoint(tags.parse_tag(f"{python_tag}-{abi_tag}-any"))
        assert python.installs(python_tag, abi_tag) == is_accepted, (python_tag, abi_tag)


@pytest.mark.parametrize(
    ("version", "tag", "built"),
    [
        ("3.15", "cp310-abi3", "abi3"),
        ("3.15t", "cp310-abi3", None),
        ("3.15", "cp315-abi3.abi3t", "abi3t"),
        ("3.16t", "cp315-abi3.abi3t", "abi3t"),
        ("3.14t", "cp315-abi3.abi3t", None),
        ("3.15", "cp315-abi3t", None),
        ("3.15t", "cp315-abi3t", "abi3t"),
    ],
)
def test_a_python_builds_for_a_stable_abi_only_if_it_could_install_the_wheel(version, tag, built):
    stable = python_of(version).stable_abi(tag)
    assert (stable and stable.name) == built


def test_abi3t_starts_with_3_15(project):
    assert 'write "cp315-abi3.abi3t"' in failure(project.configure('python-tag = "cp314-abi3.abi3t"'))
