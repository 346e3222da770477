"""The manylinux policies against auditwheel's."""

import json
from importlib.resources import files

import pytest

from wheelset.binary.policy import Policy


def allowed_versions(policy, arch):
    names = set()
    for family, numbers in policy["symbol_versions"].get(arch, {}).items():
        names.update(f"{family}_{number}" for number in numbers)
    return names


def test_the_policies_are_auditwheels():
    # The first policy is plain "linux", which promises nothing.
    theirs = json.loads((files("auditwheel") / "policy/manylinux-policy.json").read_text())[1:]
    all_libraries = {name for policy in theirs for name in policy["lib_whitelist"]}
    for policy in theirs:
        for arch in policy["symbol_versions"]:
            ours = Policy.parse(f"{policy['name']}_{arch}")
            all_versions = {name for other in theirs for name in allowed_versions(other, arch)}
            assert set(filter(ours.allows_version, all_versions)) == allowed_versions(policy, arch), str(ours)
            assert set(filter(ours.allows_library, all_libraries)) == set(policy["lib_whitelist"])


@pytest.mark.parametrize("family", ["manylinux", "musllinux"])
def test_the_forbidden_symbols_are_auditwheels(family):
    theirs = json.loads((files("auditwheel") / f"policy/{family}-policy.json").read_text())[1:]
    all_libraries = {name for policy in theirs for name in policy["lib_whitelist"]}
    for policy in theirs:
        for arch in policy["symbol_versions"]:
            ours = Policy.parse(f"{policy['name']}_{arch}")
            for library in all_libraries:
                forbidden = policy["blacklist"].get(library, [])
                assert sorted(ours.forbidden_symbols(library)) == sorted(forbidden), (str(ours), library)
