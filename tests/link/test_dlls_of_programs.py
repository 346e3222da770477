"""A Windows program is a process of its own, and has none of the DLLs that Python has loaded."""

from support.dll_search import LAYOUTS
from support.foreign import findings
from support.platforms import ANSWER, pe
from support.wheels import make_wheel


def test_a_dll_that_the_package_preloads_does_not_serve_its_program(tmp_path):
    core = pe(tmp_path / "core.dll", ANSWER)
    program = pe(tmp_path / "tool.exe", "int answer(void); int main(void) { return answer(); }", core)
    sources, _ = LAYOUTS["a preload"]

    def check(place):
        files = {**sources, "demo/lib/core.dll": core.read_bytes(), place: program.read_bytes()}
        return findings(make_wheel(tmp_path, files, tag="py3-none-win_amd64"))

    assert check("demo/lib/tool.exe") == []
    assert check("demo/tool.exe") == ["error unreachable-library"]
