"""Planning a matrix, on a machine that has none of what its cells need."""

import shlex

import pytest
from support.plans import DYNAMIC
from support.server import Server
from support.wheels import make_wheel

EXTENSION = 'extensions = [{ name = "demo._m", sources = ["m.c"] }]\n'
TORCH = 'extensions = [{ name = "demo._m", sources = ["m.c"], uses = ["torch"] }]\n'
VARIANTS = """
variants.cpu = { local = "cpu" }
variants.cu118 = { local = "cu{cuda.major}{cuda.minor}", toolkit = "cuda==11.8" }
variants.amd = { local = "rocm{rocm.major}.{rocm.minor}", toolkit = "rocm==9.4" }
"""


@pytest.fixture
def configure(project):
    return lambda tool, table=DYNAMIC: project.write({"m.c": ""}).configure(tool, table)


def rows(result, *keys):
    return [tuple(wheel[key] for key in keys) for wheel in result.json["wheels"]]


def test_every_cell_is_named_as_its_own_machine_would_name_it(configure, command, monkeypatch):
    monkeypatch.setenv("CUDA_HOME", "/absent")
    configure(
        TORCH
        + VARIANTS
        + """
        local-suffix = "torch{torch.version}"
        when = [
            { if = { variant = "cu118", torch = "<1.13", cuda = "11" }, dependencies = ["old"] },
            { if = { free-threaded = true }, dependencies = ["free"] },
        ]
        [tool.wheelset.matrix]
        python = ["3.40", "3.41t"]
        variant = ["cu118", "amd"]
        torch = ["1.12", "1.13.1+cu117"]
        exclude = [{ variant = "amd", torch = "1.12" }, { python = "3.41t", variant = ["amd", "cu118"] }]
        include = [{ python = "3.41t", variant = "amd", torch = "1.12", target = "win_arm64" }]
        """
    )
    planned = command("plan", "--matrix", "--json")
    assert rows(planned, "version", "python", "target", "requires") == [
        ("1.0+cu118.torch1.12.0", "3.40", None, ["old", "torch==1.12.0"]),
        ("1.0+cu118.torch1.13.1", "3.40", None, ["torch==1.13.1"]),
        ("1.0+rocm9.4.torch1.13.1", "3.40", None, ["torch==1.13.1"]),
        ("1.0+rocm9.4.torch1.12.0", "3.41t", "win_arm64", ["free", "torch==1.12.0"]),
    ]
    assert planned.json["jobs"][-1]["machine"] == "windows-aarch64"
    assert not planned.err


def test_a_wheels_words_plan_that_wheel_alone(configure, command):
    configure(
        TORCH
        + VARIANTS
        + """
        local-suffix = "torch{torch.major}{torch.minor}"
        options.GREETING = ""
        matrix = { python = ["3.40", "3.41"], variant = ["cpu", "cu118"], torch = ["1.1", "1.2"], target = ["win32"] }
        """
    )
    wheels = command("plan", "--matrix", "--json", "--build-number=3", "-C", "GREETING=it's $me", "-q").json[
        "wheels"
    ]
    assert len(wheels) == 8
    for wheel in wheels:
        words = shlex.split(wheel["arguments"])
        assert "GREETING=it's $me" in words
        (again,) = command("plan", "--json", *words).json["wheels"]
        assert again == wheel


def test_include_fills_the_keys_that_it_leaves_out(configure, command):
    configure(
        VARIANTS
        + 'matrix = { python = ["3.40", "3.41"], variant = ["cpu"], include = [{ variant = "amd" }] }'
    )
    planned = command("plan", "--matrix", "--json")
    assert rows(planned, "variant", "python") == [
        ("cpu", "3.40"),
        ("cpu", "3.41"),
        ("amd", "3.40"),
        ("amd", "3.41"),
    ]
    assert rows(command("plan", "--matrix", "--json", "--python=3.41", "--variant=amd"), "version") == [
        ("1.0+rocm9.4",)
    ]
    assert 'no python "3.12"' in command("plan", "--matrix", "--python=3.12", status=2).err


def test_a_flag_supplies_a_list_that_the_matrix_lacks(configure, command):
    configure(VARIANTS + 'matrix.variant = ["cpu", "amd"]')
    planned = command("plan", "--matrix", "--json", "--python=3.40", "--target=win32", "--variant=all")
    assert rows(planned, "variant", "python", "target") == [
        ("cpu", "3.40", "win32"),
        ("amd", "3.40", "win32"),
    ]


def test_a_matrix_may_be_only_includes(configure, command):
    configure('matrix.include = [{ python = "3.40", target = "win32" }, { python = "3.41" }]')
    assert rows(command("plan", "--matrix", "--json"), "python", "target") == [
        ("3.40", "win32"),
        ("3.41", None),
    ]


def test_pythons_that_share_a_wheel_are_one_cell(configure, command):
    configure(EXTENSION + 'python-tag = "cp311-abi3"\nmatrix.python = ["3.13", "3.10", "3.11", "3.13t"]')
    assert rows(command("plan", "--matrix", "--json"), "python") == [("3.10",), ("3.11",), ("3.13t",)]


def test_abi3t_serves_both_kinds_of_python_since_3_15(configure, command):
    pythons = '["3.14", "3.14t", "3.15", "3.15t", "3.16t"]'
    configure(EXTENSION + f'python-tag = "cp315-abi3.abi3t"\nmatrix.python = {pythons}')
    assert rows(command("plan", "--matrix", "--json"), "python") == [("3.14",), ("3.14t",), ("3.15",)]


def test_variant_all_explains_what_it_can_and_lists_the_rest(configure, command):
    configure(VARIANTS)
    planned = command("plan", "--variant=all", "--json")
    assert rows(planned, "version") == [("1.0+cpu",), ("1.0+cu118",), ("1.0+rocm9.4",)]
    assert [bool(build["files"]) for build in planned.json["builds"]] == [True, False, False]
    assert len(command("plan", "--variant=all", "--python=3.40", "--json").json["wheels"]) == 3
    assert "needs cuda" in command("plan", "--variant=cu118", status=1).err


def test_a_toolkit_that_the_name_needs_and_nothing_settles(configure, command, monkeypatch):
    monkeypatch.setenv("ROCM_HOME", "/absent")
    tool = 'variants.amd = {{ local = "rocm{{rocm.major}}{{rocm.minor}}", toolkit = "{}" }}'
    configure(tool.format("rocm>9.1,<10"))
    planned = command("plan", "--variant=all", "--json")
    assert rows(planned, "version") == [("1.0+rocm92",)]
    assert "assumes 9.2" in planned.err
    configure(tool.format("rocm"))
    assert 'toolkit = "rocm==X.Y"' in command("plan", "--variant=all", status=1).err
    assert rows(command("plan", "--variant=all", "--rocm-version=7.1", "--json"), "version") == [
        ("1.0+rocm71",)
    ]


@pytest.mark.parametrize(
    ("tool", "message"),
    [
        ("", "declares no matrix"),
        ("matrix.python = [3.10]", "must be a string"),
        ('matrix.python = ["python3"]', '"python3" is not one'),
        ("matrix.python = []", "must not be empty"),
        ('matrix.python = ["3.8"]', "needs Python >=3.10.4, and 3.8 is asked for"),
        ('matrix.torch = [">=2"]', "exact versions"),
        ('matrix.torch = ["2.9", "2.9.0"]', 'lists "2.9.0" twice'),
        ('matrix.variant = ["cpuu"]', 'did you mean "cpu"'),
        ('matrix = { variant = ["cpu"], torch-index.gpu = "x" }', 'torch-index names "gpu"'),
        ('matrix = { python = ["3.12"], exclude = [{ python = "3.13" }] }', "not in matrix.python"),
        ('matrix = { python = ["3.12"], exclude = [{ python = "3.12" }] }', "excludes every build"),
        ('matrix = { python = ["3.12"], include = [{}] }', "include[0] is empty"),
        ('matrix.include = [{ os = "linux" }]', "unknown key"),
        ('local = "t{torch.major}"\nmatrix.python = ["3.12"]', "pass --torch"),
        ('matrix.torch = ["2.8", "2.9"]', "two builds would both write demo-1.0"),
        (
            'local = "t{torch.major}"\nmatrix.torch = ["2.8", "2.9"]',
            "two builds would both write demo-1.0+t2",
        ),
        ('matrix.target = ["win_amd64", "windows_x86_64"]', "one platform tag"),
        ('matrix.target = ["manylinux2014_x86_64", "manylinux_2_17_x86_64"]', "one platform tag"),
        ('variants.other = { local = "cpu" }\nmatrix.variant = ["cpu", "other"]', "would both write"),
    ],
)
def test_mistakes_are_refused(configure, command, tool, message):
    configure(EXTENSION + VARIANTS + tool, DYNAMIC + '\nrequires-python = ">=3.10.4"')
    assert message in command("plan", "--matrix", status=1).err


def test_torches_need_no_label_if_each_has_its_own_python(configure, command):
    cells = 'matrix.include = [{ python = "3.10", torch = "2.4" }, { python = "3.13", torch = "2.9" }]\n'
    configure(TORCH + cells)
    assert len(command("plan", "--matrix", "--json").json["wheels"]) == 2
    configure(TORCH + cells + 'parts.libdemo.files = ["demo/lib/**"]')
    assert "both write libdemo-1.0" in command("plan", "--matrix", status=1).err


class TestMissing:
    @pytest.mark.parametrize(
        ("cell", "version", "tag", "counts"),
        [
            ("3.12 linux_x86_64", "1.0", "cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64", True),
            ("3.12 linux_x86_64", "1.0.0", "cp312-cp312-linux_x86_64", True),
            ("3.12 linux_x86_64", "1.0+cpu", "cp312-cp312-linux_x86_64", False),
            ("3.12 linux_x86_64", "1.0", "cp311-cp311-linux_x86_64", False),
            ("3.12 linux_x86_64", "1.0", "cp312-cp312-manylinux_2_17_aarch64", False),
            ("3.12 linux_x86_64", "1.0", "cp312-cp312-musllinux_1_2_x86_64", False),
            ("3.12 linux_x86_64", "1.0", "cp310-abi3-linux_x86_64", True),
            ("3.12 linux_x86_64", "1.0", "cp313-abi3-linux_x86_64", False),
            ("3.13t linux_x86_64", "1.0", "cp310-abi3-linux_x86_64", False),
            ("3.15t linux_x86_64", "1.0", "cp315-abi3.abi3t-linux_x86_64", True),
            ("3.15 linux_x86_64", "1.0", "cp315-abi3t-linux_x86_64", False),
            ("3.13t linux_x86_64", "1.0", "cp313-cp313-linux_x86_64", False),
            ("3.13t win_amd64", "1.0", "cp313-cp313t-win_amd64", True),
            ("3.12 win_amd64", "1.0", "py3-none-any", True),
            ("3.12 win_amd64", "1.0", "py3-none-win32", False),
            ("3.12 manylinux_2_17_x86_64", "1.0", "cp312-cp312-manylinux_2_28_x86_64", False),
            ("3.12 manylinux_2_17_x86_64", "1.0", "cp312-cp312-manylinux1_x86_64.manylinux2014_x86_64", True),
            ("3.12 macos_arm64", "1.0", "cp312-cp312-macosx_14_0_arm64", True),
            ("3.12 macosx_12_0_arm64", "1.0", "cp312-cp312-macosx_14_0_arm64", False),
        ],
    )
    def test_a_wheel_counts_by_its_version_and_tags(
        self, configure, command, tmp_path, cell, version, tag, counts
    ):
        python, target = cell.split()
        configure(EXTENSION + f'matrix = {{ python = ["{python}"], target = ["{target}"] }}')
        make_wheel(tmp_path / "store", {}, version=version, tag=tag)
        wheels = command("plan", "--matrix", "--json", "--missing", tmp_path / "store").json["wheels"]
        assert len(wheels) == (0 if counts else 1)

    def test_a_file_is_no_store(self, configure, command):
        configure("")
        assert "names the file" in command("plan", "--missing=m.c", status=2).err

    def test_another_cells_wheel_does_not_count(self, configure, command, tmp_path):
        configure(
            EXTENSION + 'matrix = { python = ["3.12"], target = ["linux_x86_64", "manylinux_2_17_x86_64"] }'
        )
        make_wheel(tmp_path / "store", {}, tag="cp312-cp312-manylinux_2_17_x86_64")
        planned = command("plan", "--matrix", "--json", "--missing", tmp_path / "store")
        assert rows(planned, "target") == [("linux_x86_64",)]

    def test_a_missing_part_comes_from_a_build_that_must_run_anyway(self, configure, command, tmp_path):
        configure(
            EXTENSION
            + 'parts.libdemo.files = ["demo/lib/**"]\nmatrix = { python = ["3.11", "3.12"], target = ["win32"] }'
        )

        def missing():
            planned = command("plan", "--matrix", "--json", "--missing", tmp_path / "v{project.version}")
            return rows(planned, "name", "python"), [job["pythons"] for job in planned.json["jobs"]]

        assert missing() == ([("libdemo", "3.11"), ("demo", "3.11"), ("demo", "3.12")], [["3.11", "3.12"]])
        make_wheel(tmp_path / "v1.0", {}, tag="cp311-cp311-win32")
        assert missing() == ([("libdemo", "3.12"), ("demo", "3.12")], [["3.12"]])
        make_wheel(tmp_path / "v1.0", {}, tag="cp312-cp312-win32")
        assert missing() == ([("libdemo", "3.11")], [["3.11"]])
        make_wheel(tmp_path / "v1.0", {}, name="libdemo", tag="py3-none-win32")
        assert missing() == ([], [])

    def test_an_index_is_read_and_one_that_refuses_is_an_error(self, configure, command, tmp_path):
        configure(EXTENSION + VARIANTS + 'matrix.variant = ["cpu", "cu118"]')
        make_wheel(tmp_path / "store", {}, version="1.0+cu118")
        with Server(tmp_path / "store") as server:
            planned = command("plan", "--matrix", "--json", "--missing", f"{server.url}/simple")
            assert rows(planned, "variant") == [("cpu",)]
            assert not server.downloads()
            server.password = "secret"
            assert "401" in command("plan", "--matrix", "--missing", f"{server.url}/simple", status=1).err
