"""Each behaviour that the examples' READMEs show."""

import json
import os
import struct
import sys
from collections import Counter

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
USER_OF_THE_PART = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(u C)
        find_package(Framework REQUIRED)
        add_executable(u u.c)
        target_link_libraries(u framework_core)
        install(TARGETS u DESTINATION ${SKBUILD_SCRIPTS_DIR})
    """,
    "u.c": """
        #include <framework/core.h>
        int main(void) { double x = 3; return framework_dot(&x, &x, 1); }
    """,
}


def config(site, *wheels):
    """The options that were compiled into the framework example."""
    printed = site.install(*wheels).execute("import framework, json; print(json.dumps(framework.config()))")
    return json.loads(printed)


class TestFramework:
    @pytest.fixture
    def framework(self, copy_of):
        project = copy_of("framework")
        project.commit_id = project.commit()
        return project

    def test_the_default_build_gives_a_part_and_a_thin_wheel_that_run(self, framework, site, tmp_path):
        part, main = framework.build_all()
        version = f"2.1.0+git{framework.commit_id[:7]}"
        assert part.name.startswith(f"libframework-{version}-py3-none-")
        assert requires(main) == [f"libframework=={version}"]
        assert "USE_DISTRIBUTED" in framework.log
        assert "Threads" in framework.log
        optional_files = {
            "framework/_C.pyi",
            "framework/templates/op.h.in",
            "framework_distributed/__init__.py",
        }
        assert optional_files <= set(payload(main))
        assert not any(name.endswith(".a") for name in payload(main) + payload(part))
        (module,) = [name for name in payload(main) if "/_C.cpython-" in name]
        assert run_path(main, module, tmp_path) == ("RPATH", "$ORIGIN/lib")
        assert b"[framework.backends]" in member(main, "entry_points.txt")

        site.install(part, main)
        assert site.execute(DOT + "; print(framework.__version__)") == f"6.0\n{version}"
        assert run(site.bin / "framework-run").stdout == "rank 0: 6.0\n"
        assert run(site.bin / "framework-bench").stdout == "14\n"
        assert run(site.packages / "libframework/bin/framework_info").stdout == "14\n"

    def test_another_project_builds_against_the_installed_part(self, framework, site, tmp_path):
        site.install(*framework.build_all())
        user = Project(tmp_path / "user").write(USER_OF_THE_PART)
        user.configure(project='version = "1"\ndependencies = ["libframework"]')
        site.install(user.build(env={"PYTHONPATH": site.packages}))
        run(site.bin / "u", status=9)

        code = "import libframework as l; l.load(); print(l.include_dir, l.library_dir, l.cmake_dir)"
        package = site.packages / "libframework"
        folders = [os.path.relpath(folder, package) for folder in site.execute(code).split()]
        assert folders == ["include", "lib", "lib/cmake/Framework"]

    def test_variables_set_options_name_version_and_requirements(self, framework, site):
        env = {
            "USE_GLOO": " Off",
            "BLAS": "mkl",
            "USE_SYSTEM_LIBS": "y",
            "USE_SYSTEM_FMT": "0",
            "USE_DISTRIBUTED": "0",
            "BUILD_CODEGEN": "",
            "XPU_ARCH_LIST": "pvc,bmg",
            "FRAMEWORK_BUILD_VERSION": "2.2.0",
            "FRAMEWORK_BUILD_NUMBER": "2",
            "FRAMEWORK_PACKAGE_NAME": "framework-next",
            "FRAMEWORK_EXTRA_REQUIREMENTS": "a | b>1",
        }
        part, main = framework.build_all(env=env)
        assert part.name.startswith("libframework_next-2.2.0.post2-")
        assert requires(main) == [
            "a",
            "b>1",
            "libframework-next==2.2.0.post2",
        ]
        seen = config(site, part, main)
        assert seen["USE_GLOO"] == "OFF"
        assert seen["BLAS"] == "MKL"
        assert seen["USE_SYSTEM_FMT"] == "0"
        assert seen["XPU_ARCH_LIST"] == "pvc,bmg"
        assert sum(name.startswith("USE_SYSTEM_") and value == "ON" for name, value in seen.items()) == 15
        assert not any("distributed" in name or "templates" in name for name in payload(main))
        assert not (site.bin / "framework-run").exists()

    @pytest.mark.parametrize(
        ("env", "core", "others"),
        [
            ({"DEBUG": "1"}, ["-g"], ["-g"]),
            ({"REL_WITH_DEB_INFO": "1"}, ["-O2", "-g"], ["-O2", "-g"]),
            ({"USE_CUSTOM_DEBINFO": "csrc/core.cpp"}, ["-O3", "-g"], ["-O3"]),
        ],
    )
    def test_variables_choose_debug_info_and_flags(self, framework, env, core, others):
        framework.build_all(env=env | {"CMAKE_ONLY": "1", "CFLAGS": "-DFROM_CFLAGS"})
        (path,) = framework.root.glob("build/wheelset/*/cmake/compile_commands.json")
        entries = json.loads(path.read_text())
        lines = {os.path.basename(entry["file"]): entry["command"].split() for entry in entries}

        def optimization(source):
            return [word for word in lines[source] if word == "-g" or word.startswith("-O")]

        assert optimization("core.cpp") == core
        assert optimization("stub.c") == others
        assert "-DFROM_CFLAGS" in lines["core.cpp"]

    @pytest.mark.slow
    def test_cuda_takes_an_architecture_list_a_wrapped_nvcc_and_line_info(self, framework, tmp_path):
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
        assert "sm_90a" in line
        assert "-lineinfo" in line
        assert b"toolkits = {'cuda': '1" in member(main, "version.py")

    @pytest.mark.slow
    def test_four_pythons_compile_the_core_once(self, framework, tmp_path):
        pythons = [need_python(version) for version in ("3.10", "3.11", "3.12", "3.13")]
        log = CompilerLog(tmp_path)
        part, *thin = framework.build_all(*(f"--python={python}" for python in pythons), env=log.env)
        expected = {"bindings.c": 4, "config.c": 1, "core.cpp": 1, "info.c": 2, "stub.c": 4, "support.c": 1}
        assert Counter(log.take()) == expected

        from_dist = ["--no-index", "--find-links", framework / "dist", "framework"]
        for index, (python, wheel) in enumerate(zip(pythons, thin, strict=True)):
            site = Site(tmp_path / f"site{index}", python)
            folder = tmp_path / f"folders{index}"
            site.uv("install", "--no-index", "--no-deps", "--target", folder / "thin", wheel)
            site.uv("install", "--no-index", "--no-deps", "--target", folder / "lib", part)
            apart = {"PYTHONPATH": f"{folder}/thin:{folder}/lib"}
            assert site.execute(DOT, env=apart) == "6.0"
            assert run(folder / "thin/bin/framework-bench", env=apart).stdout == "14\n"

            site.pip("install", "--target", folder / "both", *from_dist)
            assert site.execute(DOT, env={"PYTHONPATH": folder / "both"}) == "6.0"

            for installer in (site.pip, site.uv):
                installer("install", "--force-reinstall", *from_dist)
                assert site.execute(DOT) == "6.0"

    def test_the_thin_half_builds_against_a_wheel_or_an_installed_part(self, framework, site, tmp_path):
        log = CompilerLog(tmp_path)
        part = framework.build("--part=libframework", env=log.env)
        assert "core.cpp" in log.take()
        thin = framework.build(f"--prebuilt-part={part}", "--verify", env=log.env)
        assert log.take() == ["bindings.c", "info.c", "stub.c"]
        assert site.install(part, thin).execute(DOT) == "6.0"
        thin = framework.install_build(
            {"prebuilt-part": "libframework"}, env=log.env | {"PYTHONPATH": site.packages}
        )
        assert "core.cpp" not in log.take()
        assert requires(thin) == ["libframework==2.1.0"]
        assert site.install(thin).execute(DOT) == "6.0"
        assert "supply the part of the same version" in framework.refuse(
            f"--prebuilt-part={part}", "--version=3"
        )

    @pytest.mark.parametrize("command", ["install", "develop"])
    def test_one_command_installs_both_halves(self, framework, site, command):
        framework.run(command, "--python", site.python, env={"PIP_NO_INDEX": "1"})
        assert site.execute(DOT + "; import libframework") == "6.0"
        assert run(site.bin / "framework-bench").stdout == "14\n"
        assert ("Editable project location" in site.pip("show", "framework").stdout) == (command == "develop")


class TestEngine:
    def test_without_the_bindings_it_says_how_to_get_them(self, copy_of):
        assert "hint: run `python scripts/build_native.py`" in copy_of("engine").refuse()

    def test_prebuilt_files_scripts_and_each_platforms_requirements_are_packed(self, copy_of, site):
        engine = copy_of("engine")
        run(sys.executable, engine / "scripts/build_native.py")
        wheel = engine.build()

        def required(platform, extra=""):
            found = []
            for item in map(Requirement, requires(wheel)):
                if not item.marker or item.marker.evaluate({"sys_platform": platform, "extra": extra}):
                    found.append(f"{item.name}{item.specifier}")
            return sorted(found)

        assert required("linux") == ["mpi4py", "numpy<3,>=1.26", "tokenizers", "urllib3>=2.5"]
        assert required("win32", "devel") == ["numpy<3,>=1.26", "pytest", "pywin32", "urllib3>=2.5"]
        assert wheel.name.startswith("engine-0.9.0-cp")
        assert b"shared-memory" in member(wheel, "transport.cfg")

        worker = site.install(wheel).execute("import engine; print(engine.WORKER)")
        assert run(worker).stdout == "69\n"
        launch = site.bin / "engine-launch"
        scripts = set(site.bin.glob("engine-*")) - {launch}
        assert len(scripts) == 6
        for script in scripts:
            assert run(launch, script).stdout.split()[1] == "38"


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
    def test_each_flavour_gets_its_name_and_version(self, runtime, arguments, env, expected):
        (wheel,) = runtime.plan(*arguments, env=env)["wheels"]
        assert f"{wheel['name']} {wheel['version']}" == expected

    @pytest.mark.slow
    def test_real_flavours_install_with_pip_and_uv(self, runtime, site, tmp_path):
        need("nvcc")
        run(sys.executable, runtime / "build.py", "--cuda")
        cpu, gpu = runtime.build_all("--variant=cpu", "--variant=cu13")
        assert not any("cuda" in name for name in payload(cpu))
        assert not any("cudart" in name for name in payload(gpu))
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
            code = """
                import ctypes
                from runtime import _libraries, build_info
                print(build_info.name, build_info.version, build_info.toolkits, end=" ")
                print(ctypes.CDLL(None).runtime_cuda_version(), end=" ")
                print(_libraries.available("tensorrt"), _libraries.error("tensorrt"))
            """
            assert site.execute(code).startswith(
                "runtime-gpu 1.20.0+cu130 {'cuda': '13.0'} 13000 False runtime-gpu needs libnvinfer.so.10"
            )
            install("uninstall", *yes, "runtime-gpu", "nvidia-cuda-runtime")

    def test_the_flavour_and_options_decide_the_files(self, runtime, tmp_path):
        assert "run `python build.py` first" in runtime.refuse()
        run(sys.executable, runtime / "build.py")
        skeleton = bytearray((runtime / "out/libruntime.so.1").read_bytes())
        # The ELF header's machine becomes Hexagon, a DSP.
        struct.pack_into("<H", skeleton, 18, 164)
        runtime.write({"out/libdsp_skel.so": bytes(skeleton), "extra/note.txt": ""})
        qnn, openvino = runtime.build_all("--variant=qnn", "--variant=openvino", env={"TRAINING": "1"})
        assert f"-cp3{sys.version_info[1]}-" in qnn.name
        assert requires(qnn) == ["packaging", "numpy"]
        assert {
            "runtime/capi/libdsp_skel.so",
            "runtime/extra/note.txt",
            "runtime/training/defaults.yaml",
            "runtime/datasets/triple.model",
        } <= set(payload(qnn))
        assert metadata(qnn).get_all("License-File") == ["LICENSE", "NOTICE", "docs/QNN-NOTICE"]
        assert "OpenVINO devices" in metadata(openvino).get_payload()
        assert run_path(qnn, "runtime_state.so", tmp_path) == ("RPATH", "$ORIGIN")
        unrepaired = runtime.build("--repair=false")
        assert unrepaired.name.endswith("-linux_x86_64.whl")
        assert "tag: manylinux" in wheelset("check", unrepaired).stdout


@pytest.mark.slow
def test_mpi_op_sums_across_two_ranks(copy_of, site, tmp_path):
    need("mpirun", "mpicxx")
    need_module("torch")
    project = copy_of("mpi-op")
    wheel = project.build("--verbose", "--build-type=Debug", env={"CXXFLAGS": "-g0"})
    assert "mpicxx" in project.log
    assert requires(wheel) == ["torch==2.13.0"]
    assert not any(".libs/" in name for name in payload(wheel))
    site.share("torch").install(wheel)
    printed = run(*MPIRUN, site.python, project / "demo.py", env=MPI_ENV).stdout
    assert sorted(printed.splitlines()) == ["rank 0: sum 3.0, gradient 3.0", "rank 1: sum 3.0, gradient 3.0"]
