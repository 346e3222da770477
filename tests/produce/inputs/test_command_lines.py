"""Reading command lines in the spellings of Windows."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheelset.commands.init.setuppy.command_lines import parse
from wheelset.host.process import split_for_windows
from wheelset.produce.inputs.command_lines import CommandReader, library_folder


@pytest.mark.parametrize("flag", ["-L", "-LIBPATH:", "/LIBPATH:", "/libpath:", "-libpath:"])
def test_each_spelling_of_a_library_folder(tmp_path, flag):
    mentions = CommandReader(str(tmp_path)).read(
        f"link {flag}sdk core.lib /DEFAULTLIB:more.lib /IMPLIB:own.lib"
    )
    assert mentions.search_dirs == [str(tmp_path / "sdk")]
    assert mentions.library_names == {"core.lib", "more.lib"}
    assert library_folder(f"{flag}sdk") == "sdk"


@pytest.mark.parametrize("word", ["-LTCG", "-LARGEADDRESSAWARE", "-lm", "/INCREMENTAL:NO", "/IMPLIB:a.lib"])
def test_other_flags_name_no_folder(tmp_path, word):
    assert CommandReader(str(tmp_path)).read(f"link {word}").search_dirs == []


def test_a_header_folder_may_start_with_a_drive(tmp_path):
    mentions = CommandReader(str(tmp_path)).read_words(["cl", "/IC:/sdk", "-imsvc", "system"])
    assert mentions.search_dirs == [str(tmp_path / "C:/sdk"), str(tmp_path / "system")]


@pytest.mark.parametrize("shell", ["cmd.exe", r"C:\Windows\system32\cmd.exe"])
def test_what_cmake_runs_through_cmd_is_read(project, shell):
    project.write({"a folder/make.py": ""})
    mentions = CommandReader(str(project.root)).read(f'{shell} /C "cd /D "a folder" && python make.py"')
    assert mentions.files == {str(project / "a folder/make.py")}


@given(st.lists(st.text('ab \\"=', max_size=8), max_size=4))
def test_splitting_undoes_windows_quoting(words):
    assert split_for_windows(subprocess.list2cmdline(words)) == words


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r"-IC:\Users\O'Brien\a -IC:\Users\O'Brien\b", [r"-IC:\Users\O'Brien\a", r"-IC:\Users\O'Brien\b"]),
        (r"-DA='b c' 'C:\d e'", ["-DA=b c", r"C:\d e"]),
        (r'-DA="b c" -DB=\"d\" C:\e\ f', ["-DA=b c", '-DB="d"', "C:\\e\\", "f"]),
    ],
)
def test_quotes_in_windows_variables(line, words):
    assert split_for_windows(line) == words


@pytest.mark.parametrize("flag", ["-L", "-LIBPATH:", "/LIBPATH:", "/libpath:", "-libpath:"])
def test_init_reads_each_spelling_too(tmp_path, flag):
    line = parse(["link", "/DLL", f"{flag}sdk"], str(tmp_path))
    assert (line.library_dirs, line.libraries) == ([str(tmp_path / "sdk")], [])
