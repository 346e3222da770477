"""Mistakes in a configuration, as the command line reports them."""

import pytest


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ("build_info = 'demo/i.py'", '"build-info"'),
        ("cmake.build-type = 'Debug'", "write it under [tool.wheelset.settings]"),
        ("zzz = 1", "reference.md lists the keys"),
        ("wheel.packages = ['demo']", 'did you mean "tool.wheelset.packages"'),
        ("wheel.py-api = 'cp312'", "a table of scikit-build-core"),
        ("cmake.target = ['a']", 'did you mean "targets"'),
        ("commands = [{ run = 'make all' }]", "list the program and each argument"),
        ("when = [{ if = 'USE_X', exclude = ['x'] }]", "write the conditions like"),
        ("packages = ['elsewhere/demo']", "relative to pyproject.toml"),
        ("max-size = 1.5", "not a float"),
        ("version = 2027-01-05", "must be a table"),
        ("options.USE_X = { default = false, choices = ['a'] }", "cannot be"),
        ("when = [{ if = { platform = 'win32' }, exclude = ['x'] }]", "windows"),
        ("exclude\u00a0= []", "no-break space"),
        ("exclude = [\u201cx\u201d]", "left double quotation mark"),
    ],
)
def test_mistakes(project, tool, words):
    assert (
        words in project.configure(tool).run("build", status=None).stderr and not (project / "dist").exists()
    )
