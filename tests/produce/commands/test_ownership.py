"""What a command made goes when it is stale, and what the user wrote stays."""

import os
import shutil
import signal

import pytest
from support.stopping import start, wait_for
from support.wheels import member, payload

GENERATOR = """
    import os, subprocess
    for name in os.listdir("proto"):
        with open(f"demo/{name}_pb2.py", "w") as file:
            file.write(open(f"proto/{name}").read() + os.environ["MODE"])
    subprocess.run(os.environ["MEAN" + "WHILE"] if "MEAN" + "WHILE" in os.environ else ":", shell=True, check=True)
"""
COMMAND = '{ run = ["{python}", "gen.py"], inputs = ["proto/*"], outputs = ["demo/*.py"] }'
OPTIONS = 'options.MODE = { default = "1" }\n'


@pytest.fixture
def generator(project):
    """It ends by running the variable MEANWHILE, which stands for what else happens on the machine."""
    project.write({"gen.py": GENERATOR, "proto/a": "a=", "proto/b": "b="})
    return project.configure(f"{OPTIONS}commands = [{COMMAND}]")


def modules(wheel):
    return [name.removeprefix("demo/") for name in payload(wheel) if name != "demo/__init__.py"]


@pytest.mark.parametrize("ignored", ["", "*_pb2.py"], ids=["unignored", "ignored"])
def test_products_go_with_their_input_or_command_and_sources_stay(generator, ignored):
    generator.write({".gitignore": ignored, "demo/mine.py": "work = 1"}).commit()
    assert modules(generator.build()) == ["a_pb2.py", "b_pb2.py", "mine.py"]
    (generator / "proto/b").unlink()
    assert modules(generator.build()) == ["a_pb2.py", "mine.py"]
    generator.configure().run("clean")
    assert modules(generator.build()) == ["mine.py"]


def test_files_that_the_user_creates_during_a_run_are_never_deleted(generator):
    saved = ["demo/draft.py", "demo/a.py", "notes.txt", "results.dat"]
    generator.write({".gitignore": "*.dat"}).build(env={"MEANWHILE": f"echo work | tee {' '.join(saved)}"})
    assert "draft.py" in modules(generator.build("-C", "MODE=2"))
    generator.configure().build()
    assert [(generator / path).read_text() for path in saved] == ["work\n"] * 4


def test_a_product_that_was_edited_or_committed_is_not_lost(generator):
    generator.write({"proto/c": "c="}).commit()
    generator.build()
    generator.write({"demo/a_pb2.py": "my work", "demo/b_pb2.py": "more work"}).git("add", "demo/c_pb2.py")
    (generator / "proto/b").unlink()
    (generator / "proto/c").unlink()
    wheel = generator.build()
    assert [member(wheel, f"{name}_pb2.py") for name in "abc"] == [b"a=1", b"more work", b"c=1"]
    (copy,) = generator.root.glob("build/wheelset/kept/*.kept")
    assert copy.read_text() == "my work" and str(copy) in generator.log


def test_one_variants_products_stay_out_of_anothers_wheel(generator):
    generator.configure(f"""{OPTIONS}
        variants.a = {{ default = true, local = "a", commands = [{COMMAND}] }}
        variants.b = {{ local = "b", files = [{{ from = "demo/*_pb2.py", to = "demo/more", optional = true }}] }}
    """)
    assert list(map(modules, generator.build_all("--variant", "all"))) == [["a_pb2.py", "b_pb2.py"], []]
    assert modules(generator.build()) == ["a_pb2.py", "b_pb2.py"]


def test_an_input_saved_during_the_run_is_built_or_reported(generator):
    assert member(generator.build(env={"MEANWHILE": "printf saved= > proto/a"}), "a_pb2.py") == b"saved=1"
    assert "warning" not in generator.log
    generator.build("-C", "MODE=2", env={"MEANWHILE": "printf x >> proto/a"})
    assert "changed each time" in generator.log
    assert member(generator.build("-C", "MODE=2"), "a_pb2.py") == b"saved=xx2"


def test_a_killed_build_loses_nothing_and_leaves_nothing_current(generator, monkeypatch):
    generator.write({".gitignore": "*.dat"}).build(env={"MEANWHILE": "echo work > results.dat"})
    monkeypatch.setenv("MEANWHILE", "echo half > demo/a_pb2.py; touch ../started; sleep 30")
    child = start(generator, "-C", "MODE=2")
    wait_for((generator / "../started").exists)
    os.kill(child.pid, signal.SIGKILL)
    child.wait()
    monkeypatch.delenv("MEANWHILE")
    assert member(generator.build("-C", "MODE=2"), "a_pb2.py") == b"a=2"
    assert (generator / "results.dat").read_text() == "work\n"


def test_with_the_record_gone_a_stale_product_is_neither_deleted_nor_packed(generator, tmp_path):
    generator.write({".gitignore": "*_pb2.py"}).build(env={"WHEELSET_CACHE_DIR": tmp_path / "lost"})
    shutil.rmtree(generator / "build")
    (generator / "proto/b").unlink()
    assert modules(generator.build()) == ["a_pb2.py"]
    assert (generator / "demo/b_pb2.py").exists() and "left out" in generator.log


def test_an_output_that_the_command_needs_and_does_not_write_is_packed_with_a_warning(project):
    project.write({".gitignore": "*.dat", "demo/__init__.py": "", "demo/table.dat": "old", "in": ""})
    project.configure('commands = [{ run = ["true"], inputs = ["in"], outputs = ["demo/*.dat"] }]')
    assert member(project.build(), "table.dat") == b"old"
    assert "did not write" in project.log


def test_a_download_outlives_an_edit_but_not_an_option(project):
    script = (
        "[ -d dep ] || { mkdir dep; echo $MODE > dep/v; echo fetching; }; cat dep/v in.txt > demo/out.txt"
    )
    project.write({"run.sh": script, "in.txt": "one"}).configure(
        OPTIONS + 'commands = [{ run = ["sh", "run.sh"], inputs = ["in.txt"], outputs = ["demo/out.txt"] }]'
    )
    project.build()
    assert member(project.write({"in.txt": "two"}).build(), "out.txt") == b"1\ntwo"
    assert "fetching" not in project.log
    assert member(project.build("-C", "MODE=2"), "out.txt") == b"2\ntwo"


def test_a_product_behind_a_stamp_file_is_not_taken_for_stale(project):
    makefile = b"demo/a.txt: in stamp\n\tcp in $@\nstamp:\n\techo fixed > demo/b.txt; touch $@\n"
    project.write({"Makefile": makefile, "in": "one"})
    project.configure('commands = [{ run = ["make"], inputs = ["in"], outputs = ["demo/*.txt"] }]').build()
    wheel = project.write({"in": "two"}).build()
    assert (member(wheel, "a.txt"), member(wheel, "b.txt")) == (b"two", b"fixed\n")


def test_a_command_follows_an_earlier_ones_product_and_a_declared_variable(project):
    project.write({"in": "one", "other": ""}).configure("""
        [[tool.wheelset.commands]]
        run = ["cp", "in", "middle"]
        inputs = ["in"]
        outputs = ["middle"]
        [[tool.wheelset.commands]]
        run = ["sh", "-c", "(cat middle; printenv WORD) > demo/out"]
        inputs = ["other"]
        outputs = ["demo/out"]
        env-inputs = ["WORD"]
    """)
    project.build(env={"WORD": "a"})
    assert member(project.write({"in": "two"}).build(env={"WORD": "a"}), "demo/out") == b"twoa\n"
    assert member(project.build(env={"WORD": "b"}), "demo/out") == b"twob\n"
    assert project.log.count("running") == 1


def test_a_build_started_by_a_command_fails_instead_of_waiting(project):
    project.configure("""
        variants.a = { default = true, commands = [{ run = ["{python}", "-m", "wheelset", "build", "--variant", "b"] }] }
        variants.b = { local = "b" }
    """)
    assert "each would wait for the other" in project.refuse(timeout=60)


def test_a_command_may_work_in_place_on_an_earlier_ones_product(project):
    copy = '{ run = ["cp", "in", "demo/out"], inputs = ["in"], outputs = ["demo/out"] }'
    patch = '{ run = ["sed", "-i.bak", "s/$/x/", "demo/out"], inputs = ["demo/out"], outputs = ["demo/out"] }'
    project.write({"in": "a\n"}).configure(f"commands = [{copy}, {patch}]").build()
    assert member(project.build(), "demo/out") == b"ax\n"
    assert "warning" not in project.log
    assert member(project.configure(f"commands = [{copy}]").build(), "demo/out") == b"a\n"


def test_what_a_formatter_rewrites_remains_a_source(project):
    project.configure(
        'commands = [{ run = ["sed", "-i", "s/  */ /g", "demo/mine.py"], inputs = ["demo"], outputs = ["demo"] }]'
    )
    project.write({"demo/mine.py": "work  =  1"}).build()
    assert member(project.configure().build(), "mine.py") == b"work = 1"


def test_a_precompiled_build_takes_products_from_the_wheel_and_sources_from_the_checkout(generator, tmp_path):
    precompiled = generator.write({"demo/mine.py": "old"}).build("-o", tmp_path / "first")
    generator.build("-C", "MODE=2")
    wheel = generator.write({"demo/mine.py": "new"}).build("--precompiled", precompiled)
    assert (member(wheel, "a_pb2.py"), member(wheel, "mine.py")) == (b"a=1", b"new")


@pytest.mark.parametrize("name", ["line[::-1]", "re.sub('(?<=.)(?=[A-Z])', '_', line).lower()"])
def test_a_product_whose_name_is_computed_goes_with_its_line(project, name):
    generator = f"import re\nfor line in open('list.txt').read().split(): open('demo/' + {name} + '.py', 'w')"
    project.write({"gen.py": generator, "list.txt": "FooBar BazQux"})
    project.configure(
        'commands = [{ run = ["{python}", "gen.py"], inputs = ["list.txt"], outputs = ["demo/*.py"] }]'
    )
    assert len(payload(project.build())) == 3
    assert len(payload(project.write({"list.txt": "FooBar"}).build())) == 2
