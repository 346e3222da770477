"""Editable installs whose project or build dir changes."""

import pytest
from support.commands import run
from support.extensions import with_two_include_dirs


@pytest.fixture
def extension(project):
    return with_two_include_dirs(project)


class TestEditable:
    def test_data_and_files_beside_a_subpackage(self, extension, site):
        extension.write({"demo/sub/__init__.py": "", "demo/sub/a.txt": "x"}).run(
            "develop", "--python", site.python
        )
        code = "import importlib.resources as r, pkgutil, demo; print(r.files('demo.sub').joinpath('a.txt').read_text(), [m.name for m in pkgutil.iter_modules(demo.__path__)])"
        assert site.execute(code, env={"PATH": ""}) == "x ['_m', 'sub']"

    def test_a_deleted_module_is_gone(self, extension, site):
        extension.write({"demo/old.py": ""}).run("develop", "--python", site.python)
        (extension / "demo/old.py").unlink()
        assert "No module named 'demo.old'" in site.execute("import demo.old", status=1)

    def test_importing_from_the_projects_own_folder(self, extension, site):
        extension.run("develop", "--python", site.python)
        assert (
            run(site.python, "-c", "import demo._m as m; print(m.value())", cwd=extension.root).stdout
            == "1\n"
        )

    def test_a_second_build_does_not_configure_again(self, copy_of, site):
        plain = copy_of("plain")
        plain.run("develop", "--python", site.python)
        assert "configuring" not in plain.run("develop", "--python", site.python).stderr
