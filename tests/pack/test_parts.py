"""Split builds."""

import pytest
from support import need_python
from support.commands import run, wheelset
from support.compiling import CompilerLog, module_source, shared_library
from support.environments import Site
from support.wheels import member, payload, requires

VALUE = "import plain; print(plain.value())"
PART = """
[tool.wheelset.parts.libplain]
files = ["plain/lib/**", "plain/include/**"]
cmake = { targets = ["core"], components = ["core"] }
"""


@pytest.fixture(params=["", 'package = "libplain"'], ids=["paths kept", "moved"])
def split(request, copy_of):
    return copy_of("plain").write({"LICENSE": "terms"}).append(PART + request.param)


def test_the_halves_import_together_apart_and_linked(split, site, tmp_path):
    part, main = split.build_all("--verify")
    assert part.name.startswith("libplain-1.0-py3-none-manylinux") and requires(main) == ["libplain==1.0"]
    assert not set(payload(part)) & set(payload(main)) and member(part, "licenses/LICENSE") == b"terms"
    run("twine", "check", "--strict", part, main)
    wheelset("check", part, main)
    wheelset("check", main)
    site.pip("install", "--no-index", "--find-links", split / "dist", "plain")
    assert site.execute(VALUE) == "42" and run(site.packages / "plain/bin/tool").stdout == "42\n"

    site.pip("uninstall", "-y", "libplain")
    assert (
        'needs libcore.so.1 from libplain==1.0, and it is not installed. Run `pip install "libplain==1.0"`'
        in site.execute(VALUE, status=1)
    )
    site.uv("install", "--no-index", "--target", tmp_path / "apart", part)
    shared_library(tmp_path / "old/libcore.so.1", "int answer(void) { return -1; }")
    tool = "; import subprocess; subprocess.run(plain.__path__[0] + '/bin/tool', check=True)"
    assert (
        site.execute(
            VALUE + tool, env={"PYTHONPATH": tmp_path / "apart", "LD_LIBRARY_PATH": tmp_path / "old"}
        )
        == "42\n42"
    )

    linked = Site(tmp_path / "linked")
    run(
        "uv",
        "pip",
        "install",
        "--python",
        linked.python,
        "--link-mode=symlink",
        "--cache-dir",
        tmp_path / "cache",
        "--no-index",
        part,
        main,
    )
    assert linked.execute(VALUE) == "42"


def test_an_install_build_is_one_whole_wheel(split, site):
    wheel = split.install_build()
    assert requires(wheel) == [] and site.install(wheel).execute(VALUE) == "42"


def test_hooks_build_each_half_with_one_compile_and_the_commands_bytes(split, tmp_path):
    log = CompilerLog(tmp_path)
    part = split.install_build({"part": "libplain"}, env=log.env)
    assert log.take() == ["core.c"]
    main = split.install_build({"release": "true"}, env=log.env)
    assert log.take() == ["module.c", "tool.c"]
    assert [path.read_bytes() for path in split.build_all(env=log.env)] == [
        part.read_bytes(),
        main.read_bytes(),
    ]


def test_halves_of_different_builds_are_told_apart(copy_of, site):
    plain = copy_of("plain").append("[tool.wheelset]\noptions.OFFSET = 0" + PART)
    site.install(*plain.build_all())
    site.install(plain.build("--part=libplain", "-COFFSET=1"))
    assert "comes from another build" in site.execute(VALUE, status=1)


def test_a_variants_name_carries_over(copy_of):
    plain = copy_of("plain").append(
        PART
        + '[tool.wheelset.parts.headers]\n[tool.wheelset.variants.gpu]\nname = "plain-gpu"\nlocal = "cu130"'
    )
    wheels = plain.plan("--variant=gpu")["wheels"]
    assert [wheel["name"] for wheel in wheels] == ["libplain-gpu", "plain-gpu-headers", "plain-gpu"]
    assert wheels[-1]["requires"] == ["libplain-gpu==1.0+cu130", "plain-gpu-headers==1.0+cu130"]
    assert wheels[0]["config-settings"] == "release=true variant=gpu part=libplain"


class TestSeveralParts:
    @pytest.fixture
    def layered(self, project):
        base = shared_library(
            project.configure() / "demo/lib/libbase.so",
            "int base(void) { return 1; }",
            "-Wl,-rpath,/room/for/a/path",
        )
        shared_library(
            project / "demo/gpu/libgpu.so", "int base(void); int gpu(void) { return base() + 1; }", base
        )
        project.write({"m.c": module_source("_gpu", "gpu()", "int gpu(void);")})
        tool = """
            extensions = [{ name = "demo._gpu", sources = ["m.c"], libraries = ["demo/gpu/libgpu.so"] }]
            parts.demo-gpu = { files = ["demo/gpu"], package = "demo_gpu", dependencies = ["demo-base", "numpy"], extra = "gpu" }
            parts.demo-base = { files = ["demo/lib"], package = "demo_base" }
        """
        return project.configure(tool, 'version = "1.0"\ndynamic = ["dependencies", "optional-dependencies"]')

    def test_an_optional_part_that_depends_on_another(self, layered, site):
        base, gpu, main = layered.build_all()
        assert requires(gpu) == ["demo-base==1.0", "numpy"] and requires(main) == [
            "demo-base==1.0",
            'demo-gpu==1.0; extra == "gpu"',
        ]
        assert site.install(base, main).execute("import demo; print('fine')") == "fine"
        assert 'pip install "demo-gpu==1.0"' in site.execute("import demo._gpu", status=1)
        assert site.install(gpu).execute("import demo._gpu as m; print(m.value())") == "2"
        assert (
            site.execute("import ctypes, demo_gpu; demo_gpu.load(); print(ctypes.CDLL('libgpu.so').gpu())")
            == "2"
        )

    @pytest.mark.parametrize(
        ("old", "new", "words"),
        [
            ('["demo/lib"]', '["demo/nothing"]', "the files of the part demo-base match nothing"),
            ('["demo/lib"]', '["demo/**/lib*.so"]', "the parts demo-gpu and demo-base all claim"),
            ('"demo_base" }', '"demo_base", dependencies = ["demo-gpu"] }', "form a cycle"),
            (
                '["demo-base", "numpy"], extra = "gpu"',
                "[]",
                'add dependencies = ["demo-base"] to the part demo-gpu',
            ),
        ],
    )
    def test_refusals_name_the_rule(self, layered, old, new, words):
        assert words in layered.edit("pyproject.toml", old, new).refuse()


class TestSeveralPythons:
    @pytest.fixture
    def pythons(self):
        return [word for version in ("3.10", "3.12") for word in ("--python", need_python(version))]

    def test_a_part_that_differs_between_them_is_an_error_and_nothing_is_written(self, copy_of, pythons):
        plain = (
            copy_of("plain")
            .append(PART)
            .append(
                "target_compile_definitions(core PRIVATE OFFSET=${Python_VERSION_MINOR})", "CMakeLists.txt"
            )
        )
        assert "plain/lib/libcore.so.1" in plain.refuse(*pythons, "--quiet")

    def test_an_abi3_project_builds_once_per_variant(self, project, pythons, tmp_path):
        log = CompilerLog(tmp_path)
        project.write({"m.c": module_source("_m")}).configure(
            'python-tag = "cp310-abi3"\nextensions = [{ name = "demo._m", sources = ["m.c"] }]\nvariants = { a.local = "a", b.local = "b" }'
        )
        assert len(project.build_all(*pythons, "--variant=all", env=log.env)) == 2 and log.take() == [
            "m.c",
            "m.c",
        ]

    def test_build_requirements_go_in_a_cached_environment(self, project, pythons, tmp_path):
        project.write(
            {"m.cpp": "#include <pybind11/conduit/wrap_include_python_h.h>\n" + module_source("_m")}
        ).configure('extensions = [{ name = "demo._m", sources = ["m.cpp"], uses = ["pybind11"] }]')
        assert [wheel.name.split("-")[2] for wheel in project.build_all(*pythons)] == [
            "cp310",
            "cp312",
        ] and "with pybind11" in project.log
        project.build_all(*pythons)
        assert "making a build environment" not in project.log and "compiling" not in project.log

    def test_an_absent_one(self, project):
        assert "Python 3.99 is not installed" in project.configure().refuse("--python=3.99")
