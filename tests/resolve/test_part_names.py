"""The wheels of a set need names that an installer can tell apart."""

PROJECT = 'version = "1.0"\ndynamic = ["dependencies"]'


def test_a_part_cannot_have_the_main_wheels_name_in_another_spelling(project):
    project.write({"demo_kit/__init__.py": "", "demo_kit/table.dat": ""})
    project.configure('parts.data = { name = "Demo_Kit", files = ["**/*.dat"] }', PROJECT, name="demo-kit")
    assert "demo-kit" in project.run("plan", status=1).stderr
