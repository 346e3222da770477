"""Telling a lack of memory from an ordinary failure, with real tools where this machine has them."""

import os
import sys

import pytest
from support import need

from wheelset.host import process
from wheelset.host.errors import WheelsetError
from wheelset.host.memory import ran_out_of_memory

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses ulimit -v, and Linux's shell and tools")

FATAL_LINES = [
    "FAILED: [code=137] core.o ",
    "make[2]: *** [CMakeFiles/core.dir/build.make:76: core.o] Killed",
    "gmake: *** [Makefile:2: core.o] Error 137",
    "make: *** [core.o] Killed: 9",
    "make: *** virtual memory exhausted.  Stop.",
    "/bin/sh: line 1: 12072 Killed                  c++ -c core.cpp",
    "x86_64-linux-gnu-g++-12: fatal error: Killed signal terminated program cc1plus",
    "c++: internal compiler error: Killed (program cc1plus)",
    "cc1plus: out of memory allocating 6000 bytes after a total of 7503872 bytes",
    "cc1plus.exe: out of memory allocating 65536 bytes",
    "virtual memory exhausted: Cannot allocate memory",
    "collect2: fatal error: ld terminated with signal 9 [Killed]",
    "/usr/bin/ld: final link failed: memory exhausted",
    "/usr/bin/ld: libcore.a: error adding symbols: memory exhausted",
    "/usr/bin/aarch64-linux-gnu-ld.gold: out of memory",
    "clang++: error: unable to execute command: Killed",
    "LLVM ERROR: out of memory",
    "nvcc error   : 'cicc' died due to signal 9 (Kill signal)",
    "ptxas fatal   : Memory allocation failure",
    "kernel.cu(12): catastrophic error: out of memory",
    r"C:\Program Files (x86)\include\vector(12): fatal error C1060: compiler is out of heap space",
    "c1xx : fatal error C1060: compiler is out of heap space",
    "LINK : fatal error LNK1102: out of memory",
]
PHRASES = [*FATAL_LINES, "Killed", "out of memory"]
# Some 67 million tokens, which no compiler can hold within the limits below.
HUGE_SOURCE = "\n".join(
    [
        "#define A0 1,",
        *(f"#define A{n + 1} A{n} A{n} A{n} A{n}" for n in range(13)),
        "int numbers[] = {A13};\n",
    ]
)


def failure(folder, script):
    """The error for a shell script that fails. It always exits with 1, so only its output can be evidence."""
    with pytest.raises(WheelsetError) as caught:
        process.run(
            ["sh", "-c", f"{script} || exit 1"], what="it", env=os.environ | {"LC_ALL": "C"}, cwd=folder
        )
    return str(caught.value)


def write_killed_program(path):
    path.write_text("#!/bin/sh\nkill -9 $$\n")
    path.chmod(0o755)


@pytest.mark.parametrize("status", [-9, 137])
def test_the_status_of_a_killed_process_is_enough(status):
    assert ran_out_of_memory(status, "")


@pytest.mark.parametrize("line", FATAL_LINES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_tools_own_fatal_line_counts(line, newline):
    assert ran_out_of_memory(1, newline.join(["[1/2] Building core.o", line, "ninja: build stopped.", ""]))


@pytest.mark.parametrize(
    "template",
    [
        "core.c:2:2: error: #error {}",
        "core.c:2:2: error: {}",
        "core.c:2: error: {}",
        "core.c:2:9: note: '#pragma message: {}'",
        "    2 | {}",
        "12345 | {}",
        "{}\n    ^~~~",
        "core.c(2): fatal error C1189: #error:  {}",
        "core.c(2): error C2338: {}",
        "kernel.cu(2): catastrophic error: #error directive: {}",
        "CMake Error at CMakeLists.txt:3 (message):\n  {}",
        "RuntimeError: {}",
        "-" * 60 + "\n...\n{}\nx = nope\n    ^\n" + "-" * 60,
    ],
)
def test_the_same_words_in_a_diagnostic_do_not_count(template):
    assert [phrase for phrase in PHRASES if ran_out_of_memory(1, template.format(phrase) + "\n")] == []


@pytest.mark.parametrize(
    ("heading", "expected"), [("FAILED: core.o ", True), ("FAILED: [code=1] core.o ", False)]
)
def test_the_shells_word_counts_only_where_ninja_hides_the_status(heading, expected):
    assert ran_out_of_memory(1, f"{heading}\n./compile\nKilled\nninja: build stopped.\n") is expected


@linux_only
@pytest.mark.parametrize(("compiler", "limit_kib"), [("gcc", 100_000), ("g++", 100_000), ("clang", 400_000)])
def test_a_compiler_that_meets_a_memory_limit(tmp_path, compiler, limit_kib):
    need(compiler)
    (tmp_path / "huge.c").write_text(HUGE_SOURCE)
    # Clang would otherwise preprocess the source again for a bug report.
    flags = "-fno-crash-diagnostics" if compiler == "clang" else ""
    script = f"ulimit -c 0; ulimit -v {limit_kib}; {compiler} {flags} -c huge.c"
    assert "memory ran out" in failure(tmp_path, script)


@linux_only
@pytest.mark.parametrize(
    ("victim", "command"),
    [
        ("cc1", "gcc -B. -c core.c"),
        ("cc1", "gcc -B. -fdiagnostics-color=always -c core.c"),
        ("ld", "gcc -B. core.c"),
        ("ld", "clang -B. core.c"),
        ("compile", "make"),
        ("compile", "ninja"),
    ],
)
def test_a_tool_whose_child_is_killed(tmp_path, victim, command):
    need(command.split()[0])
    write_killed_program(tmp_path / victim)
    (tmp_path / "core.c").write_text("int main(void) { return 0; }\n")
    (tmp_path / "Makefile").write_text("core.o:\n\t./compile\n")
    (tmp_path / "build.ninja").write_text("rule compile\n  command = ./compile\nbuild core.o: compile\n")
    assert "memory ran out" in failure(tmp_path, command)


@linux_only
@pytest.mark.parametrize(
    "command",
    [
        "gcc",
        "gcc -fdiagnostics-color=always",
        "clang -ferror-limit=0",
        "clang -ferror-limit=0 -fcolor-diagnostics",
    ],
)
@pytest.mark.parametrize("template", ["#error {}", 'int x = nope("{}");', "/*\n{} */ int x = nope;"])
def test_source_that_holds_the_words_is_an_ordinary_error(tmp_path, capsys, command, template):
    need(command.split()[0])
    (tmp_path / "core.c").write_text("".join(template.format(phrase) + "\n" for phrase in PHRASES))
    assert "failed with status 1" in failure(tmp_path, f"{command} -c core.c")
    assert "virtual memory exhausted" in capsys.readouterr().err


@linux_only
@pytest.mark.parametrize("command", ["gcc -x c -c Killed", "make", "ninja", "ls Killed absent"])
def test_a_file_named_killed_is_an_ordinary_error(tmp_path, capsys, command):
    need("gcc", command.split()[0])
    (tmp_path / "Killed").write_text("Killed\n")
    (tmp_path / "Makefile").write_text("core.o:\n\tgcc -x c -c Killed\n")
    (tmp_path / "build.ninja").write_text("rule cc\n  command = gcc -x c -c $in\nbuild core.o: cc Killed\n")
    assert "failed with status 1" in failure(tmp_path, command)
    assert "Killed\n" in capsys.readouterr().err
