"""A project's own build commands."""

import os

import pytest
from support.wheels import member


class TestCommands:
    @pytest.fixture
    def generator(self, project):
        return project.write(
            {
                ".gitignore": "made.txt\n",
                "in.txt": "one",
                "Makefile": "demo/made.txt: in.txt\n\techo $$(cat in.txt) $(MODE) > $@\n",
            }
        ).configure("""
            options.MODE = { default = "a" }
            commands = [{ run = ["make", "-s"], inputs = ["in.txt", "Makefile"], outputs = ["demo/made.txt"] }]
        """)

    def test_outputs_are_packed_and_not_made_twice(self, generator):
        assert member(generator.build(), "made.txt") == b"one a\n"
        generator.build()
        assert "running" not in generator.log

    def test_an_option_or_an_edit_with_an_old_date_is_seen_although_make_would_miss_it(self, generator):
        generator.build()
        assert member(generator.build("-C", "MODE=b"), "made.txt") == b"one b\n"
        os.utime(generator.write({"in.txt": "two"}) / "in.txt", (1, 1))
        assert member(generator.build("-C", "MODE=b"), "made.txt") == b"two b\n"

    def test_stages_and_placeholders(self, project):
        project.configure("""
            files = [{ from = "{build}/order.txt", to = "demo" }]
            [[tool.wheelset.commands]]
            stage = "after"
            run = ["{python}", "-c", "open('order.txt', 'a').write('second')"]
            cwd = "{build}"
            [[tool.wheelset.commands]]
            run = ["sh", "-c", 'printf "$WORD" > "$0"', "{build}/order.txt"]
            env.WORD = "first "
        """)
        assert member(project.build(), "order.txt") == b"first second"
