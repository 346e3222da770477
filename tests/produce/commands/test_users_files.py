"""Files among a command's outputs that the user has made their own."""

import pytest
from support.wheels import member

COMMANDS = 'commands = [{ run = ["sh", "gen.sh"], inputs = ["in.txt"], outputs = ["demo/table.py"] }]'


@pytest.fixture
def generator(project):
    return project.write({"gen.sh": "cp in.txt demo/table.py", "in.txt": "made = 1"}).configure(COMMANDS)


def test_a_product_that_was_committed_outlives_its_command(generator):
    generator.commit()
    generator.build()
    generator.git("add", "demo/table.py")
    generator.git("commit", "-m", "Keep the table")

    assert member(generator.configure().build(), "table.py") == b"made = 1"
    assert (generator / "demo/table.py").read_text() == "made = 1"


def test_an_ignored_file_that_the_first_run_replaces_is_kept(generator):
    generator.write({".gitignore": "table.py", "demo/table.py": "mine = 1"}).commit()
    assert member(generator.build(), "table.py") == b"made = 1"

    (copy,) = generator.root.glob("build/wheelset/kept/table.py.*")
    assert copy.read_text() == "mine = 1"
    assert str(copy) in generator.log
