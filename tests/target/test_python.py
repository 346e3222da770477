"""What an interpreter says about itself."""

import os
import venv

import pytest

from wheelset.target.python import probe_python


@pytest.mark.skipif(os.name == "nt", reason="a virtual environment on Windows has only python.exe")
@pytest.mark.parametrize("symlinks", [True, False])
def test_the_names_of_one_interpreter_give_one_target(tmp_path, symlinks):
    venv.create(tmp_path, symlinks=symlinks)
    programs = sorted(tmp_path.glob("bin/python*"))
    assert len(programs) > 1
    found = {probe_python(str(program), os.environ)[0].executable for program in programs}
    assert found == {str(tmp_path / "bin/python")}
