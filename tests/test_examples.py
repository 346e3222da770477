"""Each behaviour that the examples' READMEs show."""

import json
import os
import struct
import sys

import pytest
from packaging.requirements import Requirement
from support import need, need_module, need_python
from support.commands import MPI_ENV, MPIRUN, run, wheelset
from support.compiling import CompilerLog
from support.downloads import wheel_from_pypi
from support.environments import Site
from support.projects import Project
from support.wheels import member, metadata, payload, requires, run_path

DOT = "import framework; print(framework.dot((1, 2, 3), (1, 1, 1)))"


def config(site, *wheels):
    return json.loads(
        site.install(*wheels).execute("import framework, json; print(json.dumps(framework.config()))")
    )


class TestFramework:
    @pytest.fixture
    def framework(self, copy_of):
        project = copy_of("framework")
        project.commit_id = project.commit()
        return project

    def test_the_default_set(self, framework, site, tmp_path):
        part, main = framework.build_all()
        version = f"2.1.0+git{framework.commit_id[:7]}"
        assert part.name.startswith(f"libframework-{version}-py3-none-") and requires(main) == [
            f"libframework=={version}"
        ]
        assert "USE_DISTRIBUTED" in framework.log and "Threads" in framework.log
        assert {
            "framework/_C.pyi",
            "framework/templates/op.h.in",
            "framework_distributed/__init__.py",
        } <= set(payload(main))
        assert not any(name.endswith(".a") for name in payload(main) + payload(part))
        assert run_path(
            main,
            ".cpython-" + next(n for n in payload(main) if "/_C.cp" in n).partition(".cpython-")[2],
            tmp_path,
        ) == ("RPATH", "$ORIGIN/lib")
        assert site.install(part, main).execute(DOT + "; print(framework.__version__)") == f"6.0\n{version}"
        assert run(
            site.bin / "framework-run"
        ).stdout == "rank 0: 6.0\n" and b"[framework.backends]" in member(main, "entry_points.txt")
        assert (
            run(site.bin / "framework-bench").stdout
            == run(site.packages / "libframework/bin/framework_info").stdout
            == "14\n"
        )

        user = Project(tmp_path / "user").write({
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(u C)\nfind_package(Framework REQUIRED)\nadd_executable(u u.c)\ntarget_link_libraries(u framework_core)\ninstall(TARGETS u DESTINATION ${SKBUILD_SCRIPTS_DIR})\n",
            "u.c": '#include <framework/core.h>\nint main(void) { double x = 3; return framework_dot(&x, &x, 1); }\n',
        }).configure("", 'version = "1"\ndependencies = ["libframework"]')  # fmt: skip
        run(site.install(user.build(env={"PYTHONPATH": site.packages})).bin / "u", status=9)
        folders = site.execute(
            "import libframework as l; l.load(); print(l.include_dir, l.library_dir, l.cmake_dir)"
        ).split()
        assert [os.path.relpath(folder, site.packages / "libframework") for folder in folders] == [
            "include",
            "lib",
            "lib/cmake/Framework",
        ]

    def test_switches_choices_and_what_cmake_decides(self, framework, site):
        env = {
            "USE_GLOO": " Off",
            "BLAS": "mkl",
            "USE_SYSTEM_LIBS": "y",
            "USE_SYSTEM_FMT": "0",
            "USE_DISTRIBUTED": "0",
            "BUILD_CODEGEN": "",
            "XPU_ARCH_LIST": "pvc,bmg",
        }
        env |= {
            "FRAMEWORK_BUILD_VERSION": "2.2.0",
            "FRAMEWORK_BUILD_NUMBER": "2",
            "FRAMEWORK_PACKAGE_NAME": "framework-next",
            "FRAMEWORK_EXTRA_REQUIREMENTS": "a | b>1",
        }
        part, main = framework.build_all(env=env)
        assert part.name.startswith("libframework_next-2.2.0.post2-") and requires(main) == [
            "a",
            "b>1",
            "libframework-next==2.2.0.post2",
        ]
        seen = config(site, part, main)
        assert (seen["USE_GLOO"], seen["BLAS"], seen["USE_SYSTEM_FMT"], seen["XPU_ARCH_LIST"]) == (
            "OFF",
            "MKL",
            "0",
            "pvc,bmg",
        )
        assert sum(name.startswith("USE_SYSTEM_") and value == "ON" for name, value in seen.items()) == 15
        assert (
            not any("distributed" in name or "templates" in name for name in payload(main))
            and not (site.bin / "framework-run").exists()
        )

    @pytest.mark.parametrize(
        ("env", "core", "others"),
        [
            ({"DEBUG": "1"}, ["-g"], ["-g"]),
            ({"REL_WITH_DEB_INFO": "1"}, ["-O2", "-g"], ["-O2", "-g"]),
            ({"USE_CUSTOM_DEBINFO": "csrc/core.cpp"}, ["-O3", "-g"], ["-O3"]),
        ],
    )
    def test_debug_info_and_flags(self, framework, env, core, others):
        framework.build_all(env=env | {"CMAKE_ONLY": "1", "CFLAGS": "-DFROM_CFLAGS"})
        (path,) = framework.root.glob("build/wheelset/*/cmake/compile_commands.json")
        lines = {
            os.path.basename(item["file"]): item["command"].split() for item in json.loads(path.read_text())
        }
        assert [
            [word for word in lines[name] if word == "-g" or word.startswith("-O")]
            for name in ("core.cpp", "stub.c")
        ] == [core, others]
        assert "-DFROM_CFLAGS" in lines["core.cpp"]

    def test_cuda_with_an_architecture_list_a_wrapped_nvcc_and_line_info(self, framework, tmp_path):
        need("nvcc")
        log = CompilerLog(tmp_path)
        (tmp_path / "nvcc").write_text(f'#!/bin/sh\nexec {log.program} nvcc "$@"\n')
        (tmp_path / "nvcc").chmod(0o755)
        env = {
            "USE_CUDA": "1",
            "TORCH_CUDA_ARCH_LIST": "9.0a",
            "CUDA_NVCC_EXECUTABLE": tmp_path / "nvcc",
            "USE_CUSTOM_DEBINFO": "csrc/scale.cu",
        }
        _, main = framework.build_all(env=env)
        (line,) = [line for line in log.take_lines() if "scale.cu" in line]
        assert (
            "sm_90a" in line
            and "-lineinfo" in line
            and b"toolkits = {'cuda': '1" in member(main, "version.py")
        )

    def test_four_pythons_compile_the_core_once(self, framework, tmp_path):
        pythons, log = (
            [need_python(version) for version in ("3.10", "3.11", "3.12", "3.13")],
            CompilerLog(tmp_path),
        )
        part, *thin = framework.build_all(*(f"--python={python}" for python in pythons), env=log.env)
        assert log.take() == [
            *["bindings.c"] * 4,
            "config.c",
            "core.cpp",
            "info.c",
            "info.c",
            *["stub.c"] * 4,
            "support.c",
        ]
        for index, (python, wheel) in enumerate(zip(pythons, thin, strict=True)):
            site, folder = Site(tmp_path / f"site{index}", python), tmp_path / f"folders{index}"
            site.uv("install", "--no-index", "--no-deps", "--target", folder / "thin", wheel)
            site.uv("install", "--no-index", "--no-deps", "--target", folder / "lib", part)
            apart = {"PYTHONPATH": f"{folder}/thin:{folder}/lib"}
            assert (
                site.execute(DOT, env=apart) == "6.0"
                and run(folder / "thin/bin/framework-bench", env=apart).stdout == "14\n"
            )
            site.pip(
                "install",
                "--no-index",
                "--find-links",
                framework / "dist",
                "--target",
                folder / "both",
                "framework",
            )
            assert site.execute(DOT, env={"PYTHONPATH": folder / "both"}) == "6.0"
            for install in (site.pip, site.uv):
                install(
                    "install",
                    "--force-reinstall",
                    "--no-index",
                    "--find-links",
                    framework / "dist",
                    "framework",
                )
                assert site.execute(DOT) == "6.0"

    def test_the_thin_half_builds_against_a_wheel_or_an_installed_part(self, framework, site, tmp_path):
        log = CompilerLog(tmp_path)
        part = framework.build("--part=libframework", env=log.env)
        assert "core.cpp" in log.take()
        thin = framework.build(f"--prebuilt-part={part}", "--verify", env=log.env)
        assert (
            log.take() == ["bindings.c", "info.c", "stub.c"]
            and site.install(part, thin).execute(DOT) == "6.0"
        )
        thin = framework.install_build(
            {"prebuilt-part": "libframework"}, env=log.env | {"PYTHONPATH": site.packages}
        )
        assert (
            "core.cpp" not in log.take()
            and requires(thin) == ["libframework==2.1.0"]
            and site.install(thin).execute(DOT) == "6.0"
        )
        assert "supply the part of the same version" in framework.refuse(
            f"--prebuilt-part={part}", "--version=3"
        )

    @pytest.mark.parametrize("command", ["install", "develop"])
    def test_one_command_installs_both_halves(self, framework, site, command):
        framework.run(command, "--python", site.python, env={"PIP_NO_INDEX": "1"})
        assert (
            site.execute(DOT + "; import libframework") == "6.0"
            and run(site.bin / "framework-bench").stdout == "14\n"
        )
        assert ("Editable project location" in site.pip("show", "framework").stdout) == (command == "develop")


class TestEngine:
    def test_without_the_bindings_it_says_how_to_get_them(self, copy_of):
        assert "hint: run `python scripts/build_native.py`" in copy_of("engine").refuse()

    def test_the_wheel(self, copy_of, site):
        engine = copy_of("engine")
        run(sys.executable, engine / "scripts/build_native.py")
        wheel = engine.build()

        def needed(**environment):
            applies = [
                item
                for item in map(Requirement, requires(wheel))
                if not item.marker or item.marker.evaluate({"extra": "", **environment})
            ]
            return sorted(f"{item.name}{item.specifier}" for item in applies)

        assert needed(sys_platform="linux") == ["mpi4py", "numpy<3,>=1.26", "tokenizers", "urllib3>=2.5"]
        assert needed(sys_platform="win32", extra="devel") == [
            "numpy<3,>=1.26",
            "pytest",
            "pywin32",
            "urllib3>=2.5",
        ]
        assert wheel.name.startswith("engine-0.9.0-cp") and b"shared-memory" in member(wheel, "transport.cfg")
        assert run(site.install(wheel).execute("import engine; print(engine.WORKER)")).stdout == "69\n"
        assert [
            run(site.bin / "engine-launch", script).stdout.split()[1]
            for script in site.bin.glob("engine-*")
            if script.name != "engine-launch"
        ] == ["38"] * 6


class TestRuntime:
    @pytest.fixture
    def runtime(self, copy_of):
        return copy_of("runtime")

    @pytest.mark.parametrize(
        ("arguments", "env", "expected"),
        [
            (
                ["--variant=cu12", "--cuda-version=12.1"],
                {"PROFILING": "1"},
                "runtime-gpu 1.20.0+cu121.profiling",
            ),
            (["--variant=rocm", "--rocm-version=6.2"], {"TRAINING": "1"}, "runtime-training 1.20.0+rocm62"),
            (["--variant=openvino"], {"TRAINING": "1"}, "runtime-openvino 1.20.0"),
            (["--name-suffix=edge"], {"FOR_PYPI": "1", "PROFILING": "1"}, "runtime-edge 1.20.0"),
            (
                [],
                {"NIGHTLY_BUILD": "1", "BUILD_NUMBER": "20270105.3"},
                "runtime-nightly 1.20.0.dev20270105003+cpu",
            ),
        ],
    )
    def test_names(self, runtime, arguments, env, expected):
        (wheel,) = runtime.plan(*arguments, env=env)["wheels"]
        assert f"{wheel['name']} {wheel['version']}" == expected

    def test_real_flavours_install_with_pip_and_uv(self, runtime, site, tmp_path):
        need("nvcc")
        run(sys.executable, runtime / "build.py", "--cuda")
        cpu, gpu = runtime.build_all("--variant=cpu", "--variant=cu13")
        assert not any("cuda" in name for name in payload(cpu)) and not any(
            "cudart" in name for name in payload(gpu)
        )
        assert requires(gpu) == [
            "packaging",
            'nvidia-cudnn-cu13~=9.0; extra == "cudnn"',
            'nvidia-cuda-runtime~=13.0; extra == "cuda"',
        ]
        folders = [
            runtime / "dist",
            wheel_from_pypi("nvidia-cuda-runtime==13.0.*").parent,
            wheel_from_pypi("packaging").parent,
        ]
        links = [word for folder in folders for word in ("--find-links", folder)]
        for install, yes in ((site.pip, ["-y"]), (site.uv, [])):
            install("install", "--no-index", *links, "runtime")
            assert run(site.bin / "runtime-test").stdout == "['cpu'] 42\n"
            install("uninstall", *yes, "runtime")
            install("install", "--no-index", *links, "runtime-gpu[cuda]")
            assert run(site.bin / "runtime-test").stdout == "['cuda', 'cpu'] 42\n"
            code = "import ctypes; from runtime import _libraries as l, build_info as b; print(b.name, b.version, b.toolkits, ctypes.CDLL(None).runtime_cuda_version(), l.available('tensorrt'), l.error('tensorrt'))"
            assert site.execute(code).startswith(
                "runtime-gpu 1.20.0+cu130 {'cuda': '13.0'} 13000 False runtime-gpu needs libnvinfer.so.10"
            )
            install("uninstall", *yes, "runtime-gpu", "nvidia-cuda-runtime")

    def test_files_by_flavour_and_switch(self, runtime, tmp_path):
        assert "run `python build.py` first" in runtime.refuse()
        run(sys.executable, runtime / "build.py")
        skeleton = bytearray((runtime / "out/libruntime.so.1").read_bytes())
        struct.pack_into("<H", skeleton, 18, 164)
        runtime.write({"out/libdsp_skel.so": bytes(skeleton), "extra/note.txt": ""})
        qnn, openvino = runtime.build_all("--variant=qnn", "--variant=openvino", env={"TRAINING": "1"})
        assert f"-cp3{sys.version_info[1]}-" in qnn.name and requires(qnn) == ["packaging", "numpy"]
        assert {
            "runtime/capi/libdsp_skel.so",
            "runtime/extra/note.txt",
            "runtime/training/defaults.yaml",
            "runtime/datasets/triple.model",
        } <= set(payload(qnn))
        assert (
            metadata(qnn).get_all("License-File") == ["LICENSE", "NOTICE", "docs/QNN-NOTICE"]
            and "OpenVINO devices" in metadata(openvino).get_payload()
        )
        assert run_path(qnn, "runtime_state.so", tmp_path) == ("RPATH", "$ORIGIN")
        unrepaired = runtime.build("--repair=false")
        assert (
            unrepaired.name.endswith("-linux_x86_64.whl")
            and "tag: manylinux" in wheelset("check", unrepaired).stdout
        )


def test_mpi_op_on_two_ranks(copy_of, site, tmp_path):
    need("mpirun", "mpicxx")
    need_module("torch")
    project = copy_of("mpi-op")
    wheel = project.build("--verbose", "--build-type=Debug", env={"CXXFLAGS": "-g0"})
    assert (
        "mpicxx" in project.log
        and requires(wheel) == ["torch==2.13.0"]
        and not any(".libs/" in name for name in payload(wheel))
    )
    site.share("torch").install(wheel)
    printed = run(*MPIRUN, site.python, project / "demo.py", env=MPI_ENV).stdout
    assert sorted(printed.splitlines()) == ["rank 0: sum 3.0, gradient 3.0", "rank 1: sum 3.0, gradient 3.0"]
