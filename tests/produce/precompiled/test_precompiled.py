"""Builds that take a precompiled wheel's binaries."""

import hashlib
import io
import json
import os
import random
import shutil
import sys
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import pytest
from support import need_module
from support.commands import run, wheelset
from support.extensions import LIGHT, extension
from support.projects import Project
from support.server import Server
from support.wheels import make_wheel, member, names, payload, raw_members, requires

VALUE = "import plain; print(plain.value())"
# No compiler, CMake or git can be found, and no index but the ones that a test starts.
BARE = {
    "PATH": "",
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_NO_INDEX": "1",
    "PIP_FIND_LINKS": None,
    "no_proxy": "127.0.0.1",
}
TOOL = """
[tool.wheelset]
version.file = "VERSION"
options.FOUND = { default = "auto" }
options.OFFSET = 0
variants = { cpu = { default = true, local = "cpu" }, gpu = { local = "gpu" } }
when = [{ if.FOUND = true, scripts.found = "plain:value" }]
"""
GENERATES = """
set(FOUND ON)
file(WRITE "${CMAKE_BINARY_DIR}/generated.py" "made = 'natively'")
install(FILES "${CMAKE_BINARY_DIR}/generated.py" installed.py DESTINATION plain)
"""


def checkout_at(folder):
    project = (
        Project.copy("plain", folder)
        .edit("pyproject.toml", 'version = "1.0"\n', "")
        .edit("pyproject.toml", '"scripts"', '"scripts", "version"')
    )
    return (
        project.append(TOOL)
        .append(GENERATES, "CMakeLists.txt")
        .write(
            {
                "VERSION": "1.0",
                "installed.py": "old",
                "src/plain/weights.bin": random.Random(0).randbytes(400_000),
            }
        )
    )


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Version 1.0 of the sources as they are, and 2.0 of changed ones."""
    project = checkout_at(tmp_path_factory.mktemp("published") / "plain")
    project.commits = [project.commit()]
    project.old = project.build()
    project.commits.append(project.write({"VERSION": "2.0"}).edit("native/core.h", "42", "50").commit())
    project.new = project.build()
    return project


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("WHEELSET_CACHE_DIR", str(tmp_path / "cache"))
    return checkout_at(tmp_path / "checkout")


@pytest.fixture
def server(store):
    with Server(store / "dist") as server:
        yield server


def archive_of(path, files):
    with tarfile.open(path, "w:gz") as tar:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


def cached(tmp_path):
    return [path.name for path in (tmp_path / "cache").glob("downloads/*/*") if path.name != "entry.json"]


def test_an_unchanged_checkout_gives_the_precompiled_wheels_files(checkout, store, tmp_path):
    before = set(checkout.root.rglob("*"))
    wheel = checkout.build(f"--precompiled={store.old}", "-o", tmp_path / "out", env=BARE)
    assert set(checkout.root.rglob("*")) == before
    assert wheel.name == store.old.name
    assert all(raw_members(wheel)[name] == raw_members(store.old)[name] for name in payload(store.old))
    assert b"found = plain:value" in member(wheel, "entry_points.txt")
    assert checkout.build(f"--precompiled={wheel}", env=BARE).read_bytes() == wheel.read_bytes()


def test_python_edits_versions_and_line_ends_do_not_spoil_a_match(checkout, store, site):
    checkout.write(
        {
            "VERSION": "1.1",
            "installed.py": "new = 1",
            "native/core.c": (checkout / "native/core.c").read_bytes().replace(b"\n", b"\r\n"),
        }
    )
    wheel = checkout.append("edited = True", "src/plain/__init__.py").install_build(
        {"precompiled": str(store.old)}, env=BARE
    )
    assert (
        site.install(wheel).execute(
            VALUE
            + "; from plain import generated, installed; print(plain.edited, generated.made, installed.new)"
        )
        == "42\nTrue natively 1"
    )
    assert run(site.packages / "plain/bin/tool").stdout == "42\n"
    assert checkout.call_hook("get_requires_for_build_wheel", {"precompiled": "auto"}, env=BARE) == []


def test_the_record_holds_no_path_of_this_machine(store):
    assert b'"/' not in member(store.old, "wheelset-build.json")


@pytest.mark.parametrize(
    ("change", "arguments", "words"),
    [
        ({"native/core.c": "int x;"}, [], "native/core.c changed"),
        ({"native/core.h": ""}, [], "native/core.h changed"),
        ({"CMakeLists.txt": ""}, [], "CMakeLists.txt changed"),
        ({"native/more/new.c": ""}, [], "native/more/new.c is new"),
        ({}, ["-COFFSET=1"], "the option OFFSET is 1, and was 0"),
        ({}, ["--build-type=Debug"], "the build type is Debug"),
    ],
)
def test_a_native_difference_is_refused_by_name(checkout, store, change, arguments, words):
    message = checkout.write(change).refuse(f"--precompiled={store.old}", *arguments, env=BARE)
    assert words in message
    assert f"git checkout {store.commits[0]}" in message


def test_the_check_can_be_overridden_loudly(checkout, store):
    wheel = checkout.build(f"--precompiled={store.new}", "--precompiled-check=false", "--quiet", env=BARE)
    assert "MAY NOT WORK" in checkout.log
    assert "native/core.h changed" in checkout.log
    assert "native/core.h changed" in checkout.refuse(f"--precompiled={wheel}", env=BARE)


def test_a_version_that_is_compiled_in_must_match(checkout):
    precompiled = checkout.append(
        'target_compile_definitions(core PRIVATE V="${SKBUILD_PROJECT_VERSION}")', "CMakeLists.txt"
    ).build()
    assert "the version is compiled in" in checkout.write({"VERSION": "1.1"}).refuse(
        f"--precompiled={precompiled}", env=BARE
    )


def test_there_is_no_fallback_to_a_near_match(checkout, store, tmp_path):
    loose = ["--precompiled-check=false"]
    assert 'it is the variant "cpu", and "gpu" is wanted' in checkout.refuse(
        f"--precompiled={store / 'dist'}", "--variant=gpu", *loose, env=BARE
    )
    for old, new, words in (
        (f"cp3{sys.version_info[1]}", "cp39", "this Python is"),
        ("x86_64", "aarch64", "this build is for"),
    ):
        other = shutil.copy(store.old, tmp_path / store.old.name.replace(old, new))
        assert words in checkout.refuse(f"--precompiled={other}", *loose, env=BARE)


def test_another_torch_is_refused_and_none_at_all_is_fine(project, site, tmp_path):
    need_module("torch")
    precompiled = extension(project, LIGHT, 'uses = ["torch"]').build()
    other = Project(tmp_path / "other").write(
        {"torch-2.4.0.dist-info/METADATA": "Name: torch\nVersion: 2.4.0\n"}
    )
    assert "and 2.4.0 is installed" in project.refuse(
        f"--precompiled={precompiled}", env=BARE | {"PYTHONPATH": other.root}
    )
    without = site.share("packaging", "platformdirs", "pyproject-metadata", "pathspec", "tomli").python
    wheel = project.install_build({"precompiled": str(precompiled), "release": "1"}, python=without, env=BARE)
    assert requires(wheel) == requires(precompiled)
    assert member(wheel, "loader.py") == member(precompiled, "loader.py")


def test_a_folder_and_archives_yield_the_wheel_that_matches(checkout, store, tmp_path):
    files = {f"release/{wheel.name}": wheel.read_bytes() for wheel in (store.old, store.new)}
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    for source in (store / "dist", archive_of(tmp_path / "a.tar.gz", files), tmp_path / "a.zip"):
        checkout.build(f"--precompiled={source}", env=BARE)
        assert f"taking the binaries of {store.old.name}" in checkout.log


@pytest.mark.parametrize("ranges", [True, False])
def test_auto_searches_a_store_and_downloads_only_what_it_takes(checkout, store, server, ranges):
    server.ranges = ranges
    checkout.append(f'precompiled.stores = ["{server.url}/"]').build("--precompiled=auto", env=BARE)
    assert (store.new.name in server.downloads()) != ranges
    assert store.old.name in server.downloads()
    message = checkout.edit("native/core.h", "42", "7").refuse("--precompiled=auto", env=BARE)
    assert f"The newest is {store.new.name} (commit {store.commits[1]})" in message
    assert "native/core.h changed" in message


def test_versions_come_from_the_users_index(checkout, store, server):
    env = BARE | {"PIP_NO_INDEX": None, "PIP_INDEX_URL": f"{server.url}/simple"}
    for source in ("same", "1.0", "1.0+cpu", "1"):
        checkout.build(f"--precompiled={source}", env=env)
        assert store.old.name in checkout.log
    for source in ("3.0", "cpu"):
        assert f"use precompiled=2.0+cpu, after `git checkout {store.commits[1]}`" in checkout.refuse(
            f"--precompiled={source}", env=env
        )


class TestDownloads:
    def test_a_hash_is_checked_and_then_spares_the_network(self, checkout, store, server, tmp_path):
        url = f"{server.url}/{store.old.name}?token=hunter2"
        digest = hashlib.sha256(store.old.read_bytes()).hexdigest()
        message = checkout.refuse(f"--precompiled={url}#sha256={'0' * 64}", env=BARE)
        assert f"has the SHA-256 {digest}" in message
        assert "hunter2" not in message
        assert cached(tmp_path) == []
        for _ in range(2):
            checkout.build(f"--precompiled={url}#sha256={digest}", env=BARE)
        assert len(server.requests) == 2
        next((tmp_path / "cache").glob("downloads/*/*.whl")).write_bytes(b"damaged")
        checkout.build(f"--precompiled={url}#sha256={digest}", env=BARE)

    def test_cache_entries_keep_their_stored_format(self, checkout, store, tmp_path):
        wheel = store.old.read_bytes()
        (tmp_path / "served").mkdir()
        archive = archive_of(tmp_path / "served/wheels.tar.gz", {store.old.name: wheel})
        with Server(archive.parent) as server:
            checkout.build(f"--precompiled={server.url}/{archive.name}", env=BARE)

        def entry_beside(name):
            (path,) = (tmp_path / "cache").glob(f"downloads/*/{name}")
            return json.loads(path.with_name("entry.json").read_text())

        assert entry_beside(archive.name) == {
            "format": 1,
            "sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
            "validator": [ANY, ANY, archive.stat().st_size],
        }
        assert entry_beside(store.old.name) == {
            "format": 1,
            "wheels": {store.old.name: hashlib.sha256(wheel).hexdigest()},
        }

    def test_eight_builds_share_one_download(self, checkout, store, server, tmp_path):
        digest = hashlib.sha256(store.old.read_bytes()).hexdigest()
        source = f"--precompiled={server.url}/{store.old.name}#sha256={digest}"
        with ThreadPoolExecutor(8) as pool:
            wheels = pool.map(
                lambda index: checkout.build(source, "-o", tmp_path / str(index), env=BARE), range(8)
            )
        assert len({wheel.read_bytes() for wheel in wheels}) == 1
        assert server.downloads() == [store.old.name]

    def test_a_dropped_connection_is_tried_again(self, checkout, store, server, tmp_path):
        server.cut_off = 99
        assert "the download was cut off" in checkout.refuse(
            f"--precompiled={server.url}/{store.old.name}", env=BARE
        )
        assert cached(tmp_path) == []
        server.cut_off = 2
        checkout.build(f"--precompiled={server.url}/{store.old.name}", env=BARE)

    def test_credentials_stay_out_of_logs_and_with_their_host(self, checkout, store, server):
        server.password = "hunter2"
        with Server(store / "dist") as elsewhere:
            server.redirect_to = elsewhere.url
            env = BARE | {"PIP_NO_INDEX": None, "PIP_INDEX_URL": f"http://user:hunter2@{server.host}/simple"}
            wheel = checkout.build("--precompiled=same", "--verbose", env=env)
        assert elsewhere.requests
        assert not any("Authorization" in headers for _, headers in elsewhere.requests)
        assert "hunter2" not in checkout.log
        assert not any(b"hunter2" in member(wheel, name) for name in names(wheel))
        assert (
            "hunter2"
            not in checkout.run(
                "plan",
                "--json",
                f"--precompiled=http://user:hunter2@{server.host}/{store.old.name}",
                env=BARE,
                status=None,
            ).stdout
        )

    def test_a_proxy_is_used(self, checkout, store, server):
        with Server(store.root) as origin:
            checkout.build(
                f"--precompiled={origin.url}/{store.old.name}",
                env=BARE | {"http_proxy": server.url, "no_proxy": None, "NO_PROXY": None},
            )
        assert server.downloads() == [store.old.name]
        assert not origin.requests

    def test_the_cache_is_bounded_and_spares_what_is_not_ours(self, checkout, store, server, tmp_path):
        Project(tmp_path / "cache/downloads/mine").write({"keep": bytes(1 << 20)})
        for wheel in (store.new, store.old):
            checkout.build(
                f"--precompiled={server.url}/{wheel.name}",
                "--precompiled-check=false",
                env=BARE | {"WHEELSET_CACHE_SIZE": "500 KiB"},
            )
        assert sorted(cached(tmp_path)) == ["keep", store.old.name]

    def test_each_bad_source_has_its_own_message(self, checkout, store, server, tmp_path):
        sources = {
            str(store.old)[:-1]: f'did you mean "{store.old.name}"?',
            f"{server.url}/plain-9-py3-none-any.whl": "404",
            archive_of(tmp_path / "empty.tar.gz", {"a.txt": b""}): "holds no wheel",
            archive_of(tmp_path / "escape.tar.gz", {"../../x.whl": b""}): "not a plain path",
            archive_of(tmp_path / "bomb.tar.gz", {"x.whl": bytes(100 << 20)}): "inflates to more than",
            checkout.write({"cut.tar.gz": b"\x1f\x8b"}) / "cut.tar.gz": "not a usable .tar.gz",
        }
        for source, words in sources.items():
            assert words in checkout.refuse(f"--precompiled={source}", env=BARE)
        assert cached(tmp_path) == []
        assert not list(tmp_path.rglob("x.whl"))


def test_a_precompiled_wheel_of_another_tool(checkout, store, site, tmp_path):
    files = {name: member(store.old, name) for name in payload(store.old)} | {
        "plain/removed.py": "",
        "plain/weights.bin": "theirs",
    }
    precompiled = make_wheel(tmp_path, files, "plain", "1.0+cpu", "-".join(store.old.stem.split("-")[2:]))
    assert "the precompiled wheel has no record of it" in checkout.refuse(
        f"--precompiled={precompiled}", env=BARE
    )
    wheel = checkout.append('precompiled.take = ["plain/generated.py"]').build(
        f"--precompiled={precompiled}", "-CFOUND=0", env=BARE
    )
    assert "sources were not compared" in checkout.log
    assert wheel.name == precompiled.name
    assert "plain/generated.py" in payload(wheel)
    assert "plain/removed.py" not in payload(wheel)
    assert member(wheel, "weights.bin") != b"theirs"
    assert site.install(wheel).execute(VALUE) == "42"
    assert "its label is +cpu" in checkout.refuse(f"--precompiled={precompiled}", "--variant=gpu", env=BARE)


@pytest.mark.parametrize(
    "command", [["edit", "--version=5"], ["split", "--part=libplain=plain/lib"], ["repair", "--strip"]]
)
def test_the_record_stays_true_through(checkout, store, site, tmp_path, command):
    wheelset(command[0], store.old, *command[1:], "-o", tmp_path / "changed")
    assert (
        site.install(checkout.build(f"--precompiled={tmp_path / 'changed'}", env=BARE)).execute(VALUE) == "42"
    )
    assert "native/core.c changed" in checkout.append("int x;", "native/core.c").refuse(
        f"--precompiled={tmp_path / 'changed'}", env=BARE
    )


EXAMPLES = {
    "framework": ([], "import framework; print(framework.dot((1, 2, 3), (1, 1, 1)))", "6.0", "csrc/core.cpp"),
    "engine": (
        ["scripts/build_native.py"],
        "import engine; print(engine.next_token(1))",
        "38",
        "native/engine.c",
    ),
    "runtime": (
        ["build.py"],
        "import runtime; print(runtime.run('triple.model', 14))",
        "42",
        "native/runtime.c",
    ),
    "mpi-op": ([], "import mpi_op; print(mpi_op.all_reduce.__name__)", "all_reduce", "csrc/all_reduce.cpp"),
}


@pytest.mark.parametrize(
    "name", ["framework", "engine", "runtime", pytest.param("mpi-op", marks=pytest.mark.slow)]
)
@pytest.mark.slow
def test_each_example_without_a_compiler(name, copy_of, site, tmp_path):
    scripts, code, expected, source = EXAMPLES[name]
    builder = copy_of(name, "builder")
    checkout = copy_of(name)
    for script in scripts:
        run(sys.executable, builder / script)
    wheels = builder.build_all("--local=none")
    env = BARE | {"WHEELSET_LOCAL": "none"}
    if name == "mpi-op":
        site.share("torch")
    with Server(builder / "dist") as server:
        tarball = archive_of(tmp_path / "wheels.tar.gz", {wheel.name: wheel.read_bytes() for wheel in wheels})
        for precompiled, more in (
            (builder / "dist", {}),
            (tarball, {}),
            ("same", {"PIP_NO_INDEX": None, "PIP_INDEX_URL": f"{server.url}/simple"}),
        ):
            rebuilt = checkout.build_all(f"--precompiled={precompiled}", env=env | more)
            assert [payload(wheel) for wheel in rebuilt] == [payload(wheel) for wheel in wheels]
            assert site.install(*rebuilt).execute(code) == expected
            site.uv("uninstall", *(wheel.name.partition("-")[0] for wheel in rebuilt))
            checkout.run(
                "develop",
                "--no-deps",
                "--python",
                site.python,
                f"--precompiled={precompiled}",
                env=env | more,
            )
            assert site.execute(code) == expected
    assert f"{source} changed" in checkout.append("// one line", source).refuse(
        f"--precompiled={tarball}", env=env
    )
