"""The manylinux policies against auditwheel's."""

import json
from importlib.resources import files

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
