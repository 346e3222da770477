import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest
from support import need
from support.commands import run, wheelset

from wheelset.cli.arguments import COMMANDS

CASES = {
    "insp": "inspect",
    "repair --only": "--only-plat",
    "build --compression sm": "small",
    "init --template to": "torch",
    "completion z": "zsh",
    "check de": "demo.whl",
    "diff demo.whl de": "demo.whl",
    "check demo.whl demo.whl de": "demo.whl",
    "check demo.whl --js": "--json",
    "build --precompiled de": "demo.whl",
    "build --no-rep": "--no-repair",
    "inspect --html no": "notes.txt",
    "build -o des": "dest",
    "build des": "dest",
    "build -C USE_X=1 --strip false des": "dest",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    for name in ("demo.whl", "notes.txt"):
        (tmp_path / "work" / name).touch()
    return tmp_path / "work"


def script(shell, folder):
    need(shell)
    path = folder.parent / f"script.{shell}"
    path.write_text(wheelset("completion", shell).stdout)
    return path


def bash(path, line, folder):
    code = (
        'source "$0"; COMP_WORDS=(wheelset "$@"); COMP_CWORD=$#; _wheelset; printf "%s\\n" "${COMPREPLY[@]}"'
    )
    return run("bash", "-c", code, path, *line.split(" "), cwd=folder).stdout.splitlines()


def fish(path, line, folder):
    code = f"source '{path}'; complete -C 'wheelset {line}'"
    output = run("fish", "--no-config", "-c", code, cwd=folder, env={"HOME": folder.parent}).stdout
    return [row.partition("\t")[0].rstrip("/") for row in output.splitlines()]


def zsh(path, line, folder, setup=None):
    """zsh completes only on a terminal, so the line is typed, completed and run."""
    setup = setup or f"autoload compinit; compinit -u; source '{path}'"
    (folder.parent / ".zshrc").write_text(f'{setup}\nwheelset() {{ print "RAN<$@[-1]>"; exit }}\n')
    terminal, other_end = pty.openpty()
    env = {"PATH": os.environ["PATH"], "ZDOTDIR": str(folder.parent), "TERM": "xterm"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    with subprocess.Popen(["zsh", "-d", "-i"], cwd=folder, env=env, start_new_session=True, **streams):
        os.close(other_end)
        os.write(terminal, f"wheelset {line}\t\nexit\n".encode())
        output = b""
        with suppress(OSError):
            while data := os.read(terminal, 4096):
                output += data
    os.close(terminal)
    return re.findall(r"RAN<(.*?)/?>", output.decode())


@pytest.mark.parametrize("complete", [bash, zsh, fish])
def test_commands_flags_choices_and_paths_complete(complete, folder):
    path = script(complete.__name__, folder)
    for line, expected in CASES.items():
        if expected == "dest":
            (folder / "dest").mkdir(exist_ok=True)
            (folder / "desk.txt").touch()
        assert complete(path, line, folder) == [expected], line


def test_bash_offers_every_command_and_no_hidden_flag(folder):
    path = script("bash", folder)
    assert set(bash(path, "", folder)) > set(COMMANDS)
    assert bash(path, "build --fres", folder) == ["--fresh"]
    assert bash(path, "build --compression = fa", folder) == ["fast"]
    (folder / "a b.whl").touch()
    assert sorted(bash(path, "check ", folder)) == ["a b.whl", "demo.whl"]


def test_bash_completes_the_folder_after_a_config_setting(folder):
    (folder / "dest").mkdir()
    assert bash(script("bash", folder), "build -C USE_X = 1 de", folder) == ["dest"]


@pytest.mark.parametrize("complete", [zsh, fish])
def test_a_value_completes_after_an_equals_sign(complete, folder):
    path = script(complete.__name__, folder)
    assert complete(path, "build --compression=sm", folder) == ["--compression=small"]


@pytest.mark.parametrize(
    "setup",
    [
        'autoload compinit; compinit -u; eval "$(<$ZDOTDIR/_wheelset)"',
        "fpath+=($ZDOTDIR); autoload compinit; compinit -u",
    ],
    ids=["evaluated", "autoloaded"],
)
def test_the_zsh_script_can_be_evaluated_or_autoloaded(setup, folder):
    path = script("zsh", folder).rename(folder.parent / "_wheelset")
    assert zsh(path, "check de", folder, setup) == ["demo.whl"]
