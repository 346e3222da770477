import html
import json
import re
import shutil
import struct
import zipfile
import zlib

import pytest
from support import browser, need
from support.commands import run, wheelset
from support.compiling import module_source, shared_library
from support.wheels import make_wheel

LINUX = "py3-none-linux_x86_64"
KERNEL = "__global__ void k(int *p) { *p = 1; }\n"


def inspect(*wheels):
    result = json.loads(wheelset("inspect", *wheels, "--json").stdout)
    assert result["format"] == 1
    return result["wheels"]


def gpu_of(library, folder):
    (described,) = inspect(make_wheel(folder, {"d/libk.so": library.read_bytes()}, tag=LINUX))
    return described["gpu"]


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    """A main wheel and its part, with a library in every kind of home."""
    need("gcc")
    folder = tmp_path_factory.mktemp("native")
    names = ("libown.so", "libpart.so", "libcudnn.so.9", "libcuda.so.1", "libabsent.so")
    libraries = [shared_library(folder / name, "int f(void) { return 0; }") for name in names]
    code = "#include <sys/random.h>\nint g(char *p) { return getentropy(p, 1); }"
    flags = ("-g", "-Wl,--no-as-needed,-rpath,$ORIGIN")
    top = shared_library(folder / "libtop.so", code, *flags, *libraries)
    files = {"d/libtop.so": top.read_bytes(), "d/libown.so": libraries[0].read_bytes()}
    files |= {"d/__init__.py": "x = 1\n" * 500, "d/include/d.h": "int g(char *);\n"}
    headers = "Requires-Dist: core==1.0\nRequires-Dist: nvidia-cudnn-cu13\n"
    return [
        make_wheel(folder, files, tag=LINUX, headers=headers),
        make_wheel(folder, {"d/libpart.so": libraries[1].read_bytes()}, name="core", tag=LINUX),
    ]


def test_sizes_agree_with_zipfile(native):
    (described,) = inspect(native[0])
    with zipfile.ZipFile(native[0]) as archive:
        expected = {info.filename: (info.file_size, info.compress_size) for info in archive.infolist()}
    assert {item["path"]: (item["size"], item["packed"]) for item in described["files"]} == expected
    assert described["packed"] == native[0].stat().st_size
    kinds = {item["name"]: item["files"] for item in described["kinds"]}
    assert kinds == {"binaries": 2, "Python": 1, "headers": 1, "metadata": 3}
    assert sum(item["size"] for item in described["folders"]) == described["size"]


def test_each_library_has_its_home(native):
    main, _ = inspect(*native)
    own, top = main["binaries"]
    assert {need["name"]: (need["home"], need.get("distribution")) for need in top["needs"]} == {
        "libown.so": ("wheel", None),
        "libpart.so": ("part", "core"),
        "libcudnn.so.9": ("requirement", "nvidia-cudnn-cu13"),
        "libcuda.so.1": ("system", None),
        "libabsent.so": ("missing", None),
        "libc.so.6": ("platform", None),
    }
    assert top["debug-size"] > 0 == own["debug-size"]
    text = wheelset("inspect", *native, "--verbose").stdout
    assert "d/libtop.so needs getentropy@GLIBC_2.25" in text
    assert re.search(r"libpart.so +d/libpart.so in core\n", text)
    assert re.search(r"libabsent.so +MISSING\n", text)


def test_the_summary_names_the_libraries_from_outside(native):
    text = wheelset("inspect", *native).stdout
    assert "d/libtop.so needs getentropy@GLIBC_2.25" in text
    assert (
        "binaries: 2 libraries\n"
        "  MISSING: libabsent.so\n"
        "    needed by d/libtop.so\n"
        "  from the user's system: libcuda.so.1\n"
        "  from the requirements: nvidia-cudnn-cu13\n"
        "  from the parts: core\n"
    ) in text


def test_the_summary_of_a_large_wheel_fits_one_screen(native, tmp_path):
    top = (native[0].parent / "libtop.so").read_bytes()
    files = {f"d/{number}/libtop{number}.so": top for number in range(40)}
    files["d/libown.so"] = (native[0].parent / "libown.so").read_bytes()
    wheel = make_wheel(tmp_path, files, tag=LINUX)
    summary = wheelset("inspect", wheel).stdout
    assert len(summary.splitlines()) <= 24
    assert "binaries: 41 libraries" in summary and "no run path leads there: libown.so\n" in summary
    details = wheelset("inspect", wheel, "--verbose").stdout
    assert all(f"  {path} (library" in details for path in files)


def test_pythons_dll_is_not_named_as_a_library_to_install(tmp_path):
    need("x86_64-w64-mingw32-gcc")
    (tmp_path / "p.c").write_text("int f(void) { return 0; }")
    (tmp_path / "m.c").write_text("int f(void); int g(void) { return f(); }")
    run("x86_64-w64-mingw32-gcc", "-shared", "p.c", "-o", "python311.dll", cwd=tmp_path)
    run("x86_64-w64-mingw32-gcc", "-shared", "m.c", "python311.dll", "-o", "m.dll", cwd=tmp_path)
    wheel = make_wheel(tmp_path, {"d/m.dll": (tmp_path / "m.dll").read_bytes()}, tag="cp311-cp311-win_amd64")
    assert "the platform  KERNEL32 msvcrt python311" in wheelset("inspect", wheel, "--verbose").stdout
    assert "python311.dll" not in wheelset("inspect", wheel).stdout
    summary = wheelset("repair", wheel, "-o", tmp_path / "out").stderr
    assert "tagged win_amd64" in summary and "python311.dll" not in summary


def test_how_it_was_built(project):
    need("gcc")
    project.write({"m.c": module_source("m")}).configure(
        """
        options = { USE_X = { default = false } }
        variants.cpu = { default = true }
        extensions = [{ name = "demo.m", sources = ["m.c"] }]
        """
    )
    commit = project.commit()
    wheel = project.build("-C", "USE_X=on")
    (described,) = inspect(wheel)
    assert described["generator"].startswith("wheelset ")
    assert (described["build"]["variant"], described["build"]["commit"]) == ("cpu", commit)
    assert re.search(r"options +USE_X=true", wheelset("inspect", wheel, "-v").stdout)
    assert f"variant cpu, commit {commit[:12]}\n" in wheelset("inspect", wheel).stdout


def test_cuda_architectures(tmp_path):
    need("nvcc")
    (tmp_path / "k.cu").write_text(KERNEL)
    codes = ["-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90a,code=sm_90a"]
    run("nvcc", "-shared", "-Xcompiler=-fPIC", "-cudart=none", *codes, "k.cu", "-o", "k.so", cwd=tmp_path)
    found = gpu_of(tmp_path / "k.so", tmp_path)
    assert list(found) == ["sm_80", "sm_90a", "compute_80"]
    assert " for sm_80 sm_90a compute_80\n" in wheelset("inspect", tmp_path).stdout
    if shutil.which("cuobjdump"):
        run("cuobjdump", "-xelf", "all", "k.so", cwd=tmp_path)
        cubins = {path.suffixes[-2][1:]: path.stat().st_size for path in tmp_path.glob("*.cubin")}
        assert cubins == {arch: size for arch, size in found.items() if arch.startswith("sm_")}


def test_hip_architectures(tmp_path):
    need("hipcc", "roc-obj-ls")
    (tmp_path / "k.hip").write_text("#include <hip/hip_runtime.h>\n" + KERNEL)
    archs = ["--offload-arch=gfx906", "--offload-arch=gfx90a:xnack-"]
    run("hipcc", "-shared", "-fPIC", *archs, "k.hip", "-o", "k.so", cwd=tmp_path, env={"HIP_PLATFORM": "amd"})
    listed = re.findall(r"amdhsa--(\S+).*size=(\d+)", run("roc-obj-ls", tmp_path / "k.so").stdout)
    assert len(listed) == 2
    assert gpu_of(tmp_path / "k.so", tmp_path) == {arch: int(size) for arch, size in listed}


def with_section(folder, name, data):
    need("gcc")
    (folder / "section").write_bytes(data)
    code = f'__asm__(".pushsection {name},\\"a\\"\\n.incbin \\"{folder / "section"}\\"\\n.popsection");'
    return shared_library(folder / "libk.so", code)


def test_several_hip_bundles_of_which_one_is_compressed(tmp_path):
    def bundle(arch):
        name = b"hipv4-amdgcn-amd-amdhsa--" + arch
        return (b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 100, 900, len(name)) + name).ljust(
            1000, b"x"
        )

    packed = zlib.compress(bundle(b"gfx942"))
    header = struct.pack("<4sHHIIQ", b"CCOB", 2, 0, 24 + len(packed), 1000, 0)
    data = bundle(b"gfx1100").ljust(4096, b"\0") + header + packed
    found = gpu_of(with_section(tmp_path, ".hip_fatbin", data), tmp_path)
    assert found == {"gfx1100": 900, "gfx942": (24 + len(packed)) * 9 // 10}


def test_gpu_code_of_an_unknown_format_is_counted(tmp_path):
    assert gpu_of(with_section(tmp_path, ".nv_fatbin", b"new" * 100), tmp_path) == {"unknown": 300}


def test_a_damaged_binary_is_only_a_warning(tmp_path):
    result = wheelset("inspect", make_wheel(tmp_path, {"d/sample.so": b"\x7fELF\2\1 cut short"}))
    assert "d/sample.so is a damaged binary" in result.stderr
    assert "d/sample.so" in result.stdout


def test_bad_input(tmp_path):
    wheel = make_wheel(tmp_path, {"d/a.py": ""})
    before = wheel.read_bytes()
    assert "write --html report.html" in wheelset("inspect", "--html", wheel, wheel, status=2).stderr
    assert wheel.read_bytes() == before
    wheel.write_bytes(before[:-30])
    assert (
        "not a usable zip file" in wheelset("inspect", wheel, "--html", tmp_path / "p.html", status=1).stderr
    )
    assert not (tmp_path / "p.html").exists()


def test_names_stay_text_in_the_page(tmp_path):
    names = [
        "<img src=x onerror=alert(1)>.py",
        "</script><em>.py",
        "<!--<script>",
        "a&amp;'é한.txt",
        "__proto__",
    ]
    files = {f"d/{name}": bytes(range(256)) for name in names}
    wheel = make_wheel(tmp_path, files, headers="Requires-Dist: <em>x</em>\n")
    page = tmp_path / "new" / "page.html"
    assert wheelset("inspect", wheel, "--html", page).stdout == f"{page}\n"
    assert not re.search(r"""(src|href)=["']|url\(|@import""", page.read_text(encoding="utf-8"))
    shown = browser.dom(page).rpartition("</script>")[2]
    assert not re.search("<img|<em>", re.sub(r'title="[^"]*"', "", shown))
    labels = {html.unescape(label) for label in re.findall(r"<b>([^<]*)</b>", shown)}
    assert labels >= {name.rpartition("/")[2] for name in names}


def test_the_page_can_be_explored(native, tmp_path):
    wheelset("inspect", *native, "--html", tmp_path / "page.html")
    seen = browser.drive(
        tmp_path / "page.html",
        """
        const seen = { nodes: texts(".node .name"), edges: all(".edge").length };
        click(".node", "libtop.so");
        seen.homes = texts(".details td");
        all("input[type=checkbox]")[0].click();
        seen.platform = texts(".node .name").includes("libc.so.6");
        click(".box", "d/");
        seen.folder = texts(".list td:first-child");
        Object.assign(all("input[type=search]")[0], { value: "D.H" }).dispatchEvent(new Event("input"));
        seen.found = texts(".list td:first-child");
        click("nav button", "core");
        seen.part = texts(".node .name");
        return seen;
        """,
    )
    assert (len(seen["nodes"]), seen["edges"], seen["platform"]) == (6, 5, True)
    assert {"d/libpart.so in core", "the requirement nvidia-cudnn-cu13", "missing"} < set(seen["homes"])
    assert sorted(seen["folder"]) == ["__init__.py", "include/", "libown.so", "libtop.so"]
    assert (seen["found"], seen["part"]) == (["d/include/d.h"], ["libpart.so"])


def test_the_graph_leaves_hashes_out_of_names(native, tmp_path):
    labels = {
        "d.libs/libz-1a2b3c4d.so.1": "libz.so.1",
        "d.libs/libq-12345678-0352e75f.so.5": "libq #0352",
        "d.libs/libq-8f1e9814.so.5": "libq #8f1e",
        f"d/msvcp140-{'a4c2229b' * 4}.dll": "msvcp140.dll",
        "d/libabsl-20240116.so": "libabsl-20240116.so",
    }
    files = dict.fromkeys(labels, (native[0].parent / "libown.so").read_bytes())
    wheelset("inspect", make_wheel(tmp_path, files, tag=LINUX), "--html", tmp_path / "page.html")
    script = 'return { labels: texts(".node .name"), tips: texts(".node title"), boxes: texts(".box b") };'
    seen = browser.drive(tmp_path / "page.html", script)
    assert sorted(seen["labels"]) == sorted(labels.values())
    assert "libz-1a2b3c4d.so.1\nd.libs/" in seen["tips"]
    assert {"libz.so.1", "msvcp140.dll"} < set(seen["boxes"])
