"""A wheel of the project's own name is an earlier build's output, unless git tracks it."""

from support.wheels import make_wheel, payload


def test_a_committed_wheel_of_the_same_project_is_packed(project):
    make_wheel(project.configure() / "demo/seeds", {"demo.py": ""}, version="0.8")
    project.commit()
    make_wheel(project / "demo/seeds", {"demo.py": ""}, version="0.9")
    assert payload(project.build()) == ["demo/__init__.py", "demo/seeds/demo-0.8-py3-none-any.whl"]
