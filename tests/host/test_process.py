"""Child processes."""


def test_a_killed_compiler_is_explained(project):
    project.configure('commands = [{ run = ["sh", "-c", "kill -9 $$"] }]')
    assert "memory ran out" in project.refuse()
