"""`dist/*`, which matches more than wheels."""

import pytest
from support.commands import wheelset
from support.foreign import findings
from support.index import make_sdist
from support.wheels import make_wheel


def test_check_takes_all_that_a_build_wrote(project):
    project.configure().build()
    project.build("--sdist")
    project.write({"dist/demo-1.0.debug.zip": ""})
    said = project.run("check", "--pypi", "dist/*").stdout
    assert said.splitlines() == ["demo-1.0-py3-none-any.whl: ok", "demo-1.0.tar.gz: ok"]


def test_a_damaged_or_large_sdist_fails(tmp_path):
    sdist = make_sdist(tmp_path)
    assert findings(sdist, "--max-size", "10") == ["error size"]
    sdist.write_bytes(sdist.read_bytes()[:-6])
    assert findings(sdist) == ["error invalid"]


@pytest.mark.parametrize(
    ("stem", "more"), [("demo-1.0+cpu", ""), ("my-demo-1.0", ""), ("demo-1.0", "Classifier: Private :: No\n")]
)
def test_pypis_rules_hold_for_an_sdist(tmp_path, stem, more):
    name, _, version = stem.rpartition("-")
    metadata = f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n{more}"
    sdist = make_sdist(tmp_path, stem, {"PKG-INFO": metadata})
    assert findings(sdist) == []
    assert findings(sdist, "--pypi") == ["error pypi"]


@pytest.mark.parametrize(
    "command",
    [
        ["inspect"],
        ["repair", "--allow-pure-python-wheel", "-o", "out"],
        ["edit", "--local", "a", "-o", "out"],
    ],
)
def test_commands_for_wheels_pass_over_an_sdist_and_refuse_one_alone(tmp_path, command):
    wheel = make_wheel(tmp_path, {"demo.py": ""})
    sdist = make_sdist(tmp_path)
    result = wheelset(*command, wheel, sdist, cwd=tmp_path)
    assert "passing over demo-1.0.tar.gz" in result.stderr
    assert "py3-none-any.whl" in result.stdout
    assert "is an sdist" in wheelset(*command, sdist, cwd=tmp_path, status=2).stderr
