"""check, repair, edit and split, on wheels that another tool has made."""

import json
import sys
import sysconfig

import pytest
from support import (
    make_wheel,
    member,
    metadata,
    module_source,
    names,
    payload,
    raw_members,
    readelf,
    requires,
    run,
    run_path,
    shared_library,
    wheelset,
    written,
)

PY = f"cp3{sys.version_info[1]}"
MODULE = "demo/_m" + sysconfig.get_config_var("EXT_SUFFIX")
VALUE = "import demo._m as m; print(m.value())"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, include = tmp_path_factory.mktemp("built"), "-I" + sysconfig.get_path("include")
    library = shared_library(folder / "libtop.so", "int top(void) { return 42; }")

    def module(*flags, expression="top()"):
        return shared_library(
            folder / "m.so", module_source("_m", expression, "int top(void);"), include, *flags
        ).read_bytes()

    return {
        "folder": folder,
        "library": library.read_bytes(),
        "relative": module(library, "-Wl,-rpath,$ORIGIN/lib"),
        "absolute": module(library, f"-Wl,-rpath,{folder}"),
        "bare": module(library),
        "recent": module(expression="gettid()"),
        "stack": module("-Wl,-z,execstack", expression="1"),
    }


def wheel_with(
    folder,
    built,
    module="relative",
    more=None,
    platform="manylinux_2_17_x86_64",
    python=f"{PY}-{PY}",
    library=True,
    **identity,
):
    files = {
        "demo/__init__.py": "",
        MODULE: built[module],
        "demo/tool": "#!/bin/sh\necho ran\n",
        **(more or {}),
    }
    return make_wheel(
        folder,
        files | ({"demo/lib/libtop.so": built["library"]} if library else {}),
        tag=f"{python}-{platform}",
        **identity,
    )


def findings(*arguments):
    result = wheelset("check", "--json", *arguments, status=None)
    wheels = json.loads(result.stdout)["wheels"]
    assert result.returncode == (not all(wheel["ok"] for wheel in wheels))
    return [f"{item['level']} {item['code']}" for wheel in wheels for item in wheel["findings"]]


class TestCheck:
    def test_a_sound_wheel(self, tmp_path, built):
        wheel = wheel_with(tmp_path, built)
        assert (
            findings(wheel, "--pypi") == [] and "tag: manylinux_2_5_x86_64" in wheelset("check", wheel).stdout
        )

    @pytest.mark.parametrize(
        ("how", "expected"),
        [
            ({"library": False}, ["error missing-library"]),
            ({"library": False, "headers": "Requires-Dist: numpy\n"}, ["error missing-library"]),
            ({"library": False, "headers": "Requires-Dist: libtop==1.0\n"}, ["note required-library"]),
            ({"module": "bare"}, ["error unreachable-library"]),
            ({"module": "absolute"}, ["error unreachable-library", "warning run-path"]),
            ({"module": "recent"}, ["error platform-tag"]),
            ({"platform": "manylinux_2_17_aarch64"}, ["error platform-tag"] * 2),
            ({"platform": "any"}, ["error platform-tag"] * 2),
            ({"python": "py3-none"}, ["error python-tag"]),
            ({"python": "cp38-abi3"}, ["error python-tag"]),
            ({"module": "stack"}, ["error executable-stack"]),
            ({"more": {"demo/a": bytes(2 << 20), "demo/b": bytes(2 << 20)}}, ["warning duplicate"]),
            ({"more": {"demo/cut.so": b"\x7fELF\2\1\1" + bytes(20)}}, ["error content"]),
            (
                {"more": {"demo-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 2\n"}},
                ["error identity"],
            ),
            (
                {"more": {"demo-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n"}},
                ["error identity"],
            ),
            ({"more": {"demo-1.0.dist-info/RECORD": ""}}, ["error invalid"]),
            ({"more": {"../escape": ""}}, ["error invalid"]),
        ],
    )
    def test_each_fault_is_found(self, tmp_path, built, how, expected):
        assert findings(wheel_with(tmp_path, built, **how)) == expected

    def test_a_file_that_was_changed_after_the_build(self, tmp_path):
        record = member(make_wheel(tmp_path, {"a.py": "1"}), "RECORD")
        assert (
            "a.py does not match its hash"
            in wheelset(
                "check", make_wheel(tmp_path, {"a.py": "2", "demo-1.0.dist-info/RECORD": record}), status=1
            ).stdout
        )

    def test_pypis_rules(self, tmp_path, built):
        wheel = wheel_with(
            tmp_path,
            built,
            platform="linux_x86_64",
            version="1.0+cpu",
            headers="Requires-Dist: a @ https://example.org/a.zip\n",
        )
        assert findings(wheel) == [] and findings(wheel, "--pypi") == ["error pypi"] * 3

    def test_pypis_size_limit(self, project):
        with open(project.configure() / "demo/data", "wb") as file:
            file.truncate(101 << 20)
        assert (
            "default limit is 100 MiB"
            in wheelset("check", "--pypi", project.build("--compression=none"), status=1).stdout
        )


class TestRepair:
    def test_it_stands_in_for_auditwheel_and_twice_changes_nothing(self, tmp_path, built, site):
        original = wheel_with(tmp_path, built, "absolute", platform="linux_x86_64", library=False)
        (wheel,) = written(
            wheelset(
                "repair", "-w", tmp_path / "once", original, env={"AUDITWHEEL_PLAT": "manylinux_2_28_x86_64"}
            )
        )
        assert wheel.name.endswith("-manylinux1_x86_64.manylinux_2_28_x86_64.manylinux_2_5_x86_64.whl")
        assert (
            site.install(wheel).execute(VALUE) == "42" and run(site.packages / "demo/tool").stdout == "ran\n"
        )
        assert findings(wheel, "--pypi") == [] and str(built["folder"]).encode() not in member(wheel, MODULE)
        (again,) = written(
            wheelset("repair", "-o", tmp_path / "twice", "--plat", "manylinux_2_28_x86_64", wheel)
        )
        assert again.read_bytes() == wheel.read_bytes()
        (only,) = written(
            wheelset(
                "repair", "-o", tmp_path, "--plat=manylinux_2_28_x86_64", "--only-plat", "--strip", original
            )
        )
        assert only.name.endswith(f"{PY}-manylinux_2_28_x86_64.whl") and ".symtab" not in readelf(
            only, MODULE, tmp_path, "-SW"
        )
        assert site.install(only).execute(VALUE) == "42"

    def test_what_resolves_is_copied_raw_and_what_does_not_gets_a_run_path(self, tmp_path, built, site):
        sound = wheel_with(tmp_path / "a", built)
        (wheel,) = written(wheelset("repair", "-o", tmp_path / "a", sound))
        assert all(raw_members(wheel)[name] == raw_members(sound)[name] for name in payload(sound))
        (wheel,) = written(
            wheelset("repair", "-o", tmp_path / "b", wheel_with(tmp_path / "b", built, "bare"))
        )
        assert (
            run_path(wheel, MODULE, tmp_path) == ("RPATH", "$ORIGIN/lib")
            and site.install(wheel).execute(VALUE) == "42"
        )

    def test_exclude_and_a_library_that_is_nowhere(self, tmp_path, built):
        original = wheel_with(tmp_path, built, "bare", library=False)
        assert "--exclude libtop.so" in wheelset("repair", "-o", tmp_path / "out", original, status=1).stderr
        (wheel,) = written(wheelset("repair", "-o", tmp_path / "out", "--exclude", "libtop*", original))
        assert member(wheel, MODULE) == built["bare"]

    def test_it_clears_an_executable_stack_on_request(self, tmp_path, built):
        assert (
            findings(
                *written(
                    wheelset(
                        "repair",
                        "--clear-execstack",
                        "-o",
                        tmp_path / "out",
                        wheel_with(tmp_path, built, "stack"),
                    )
                )
            )
            == []
        )

    def test_a_corrupt_member_is_not_carried_over(self, tmp_path, built):
        record = member(wheel_with(tmp_path, built, more={"a.py": "1"}), "RECORD")
        wheel = wheel_with(tmp_path, built, more={"a.py": "2", "demo-1.0.dist-info/RECORD": record})
        assert "does not match its hash" in wheelset("repair", "-o", tmp_path / "out", wheel, status=1).stderr
        assert not (tmp_path / "out").exists()


class TestEdit:
    def test_the_identity_changes_everywhere_and_the_rest_is_copied_raw(self, tmp_path, built, site):
        headers = "Summary: kept\nLicense: two\n        lines\n\nName: not a header\n"
        original = wheel_with(
            tmp_path,
            built,
            more={"demo-1.0+cpu.data/scripts/go": "#!/bin/sh\n"},
            version="1.0+cpu",
            headers=headers,
        )
        options = [
            "--name=Demo.GPU",
            "--version=2.0",
            "--build-tag=7",
            "--platform-tag=manylinux_2_28_x86_64",
            "--add-requirement=numpy >= 2",
        ]
        (wheel,) = written(wheelset("edit", original, *options))
        assert (
            wheel.name == f"demo_gpu-2.0+cpu-7-{PY}-{PY}-manylinux_2_28_x86_64.whl" and findings(wheel) == []
        )
        assert member(
            wheel, "/METADATA"
        ).decode() == "Metadata-Version: 2.1\nName: Demo.GPU\nVersion: 2.0+cpu\n" + headers.replace(
            "\n\n", "\nRequires-Dist: numpy>=2\n\n"
        )
        assert raw_members(wheel)[MODULE] == raw_members(original)[MODULE]
        run(sys.executable, "-m", "installer", "--validate-record", "all", "--prefix", site.root, wheel)
        assert (
            site.execute(VALUE) == "42"
            and (site.bin / "go").exists()
            and run(site.packages / "demo/tool").stdout == "ran\n"
        )
        assert metadata(*written(wheelset("edit", wheel, "--local=none")))["Version"] == "2.0"

    @pytest.mark.parametrize(
        ("option", "status", "words"),
        [
            ("--platform-tag=manylinux_2_17_x86_64", 1, "gettid"),
            ("--platform-tag=any", 1, "native binary"),
            ("--version=x", 2, "Invalid version"),
            ("--build-tag=a", 2, "not a build tag"),
            ("--version=1.0", 2, "would overwrite"),
        ],
    )
    def test_refusals(self, tmp_path, built, option, status, words):
        wheel = wheel_with(tmp_path, built, "recent", platform="manylinux_2_31_x86_64")
        assert words in wheelset("edit", wheel, option, status=status).stderr and list(
            tmp_path.iterdir()
        ) == [wheel]


class TestSplit:
    def test_the_halves_work_together_and_apart(self, tmp_path, built, site):
        original = wheel_with(tmp_path, built, more={"demo-1.0.dist-info/LICENSE": "terms"})
        part, main = written(
            wheelset("split", original, "--part", "libdemo=demo/lib/**,demo/tool", "-o", tmp_path / "set")
        )
        assert part.name == "libdemo-1.0-py3-none-manylinux_2_17_x86_64.whl" and requires(main) == [
            "libdemo==1.0"
        ]
        assert payload(part) == ["demo/lib/libtop.so", "demo/tool"] and member(part, "LICENSE") == b"terms"
        assert (
            raw_members(part)["demo/lib/libtop.so"] == raw_members(original)["demo/lib/libtop.so"]
            and findings(part, main) == []
        )
        site.pip("install", "--no-index", "--find-links", tmp_path / "set", "demo")
        assert site.execute(VALUE) == "42" and run(site.packages / "demo/tool").stdout == "ran\n"
        site.uv("uninstall", "libdemo")
        assert 'pip install "libdemo==1.0"' in site.execute(VALUE, status=1)
        site.uv("install", "--no-index", "--target", tmp_path / "apart", part)
        assert site.execute(VALUE, env={"PYTHONPATH": tmp_path / "apart"}) == "42"

    def test_editing_and_repairing_a_set_keeps_it_together(self, tmp_path, built, site):
        wheelset("split", wheel_with(tmp_path, built), "--part", "libdemo=demo/lib", "-o", tmp_path / "set")
        wheelset("edit", tmp_path / "set", "--name=demo-gpu", "--local=cu130", "-o", tmp_path / "edited")
        part, main = written(wheelset("repair", tmp_path / "edited", "-o", tmp_path / "repaired"))
        assert part.name.startswith("libdemo_gpu-1.0+cu130-") and requires(main) == ["libdemo-gpu==1.0+cu130"]
        assert not any("libtop" in name for name in names(main))
        assert site.install(part, main).execute(VALUE) == "42"

    @pytest.mark.parametrize(
        ("parts", "words"),
        [
            (["a=nothing/*"], "part a match nothing"),
            (["a=demo/lib/*", "b=**/*.so"], "the parts a and b all claim"),
        ],
    )
    def test_refusals(self, tmp_path, built, parts, words):
        assert (
            words
            in wheelset(
                "split",
                wheel_with(tmp_path, built),
                *(f"--part={part}" for part in parts),
                "-o",
                tmp_path / "set",
                status=1,
            ).stderr
        )
