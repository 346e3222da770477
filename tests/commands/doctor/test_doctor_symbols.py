"""What `doctor` says about symbols, against what importing really does."""

from support.compiling import shared_library
from support.doctor import IMPORT, MODULE, examine, module, summary, unpack_into

TOP = "int top(void) { return 42; }"


def test_an_undefined_symbol_is_an_error_unless_a_preloaded_library_has_it(site, tmp_path):
    unpack_into(site.packages, {MODULE: module(tmp_path)})
    assert "undefined symbol: top" in site.execute(IMPORT, status=1)
    report = examine(site)
    assert summary(report) == ["error undefined-symbol"]
    assert report.findings[0].message.split()[-1] == "top"

    top = shared_library(tmp_path / "libtop.so", TOP)
    assert site.execute(IMPORT, env={"LD_PRELOAD": top}) == "42"
    assert summary(examine(site, LD_PRELOAD=top)) == []


def test_a_package_that_loads_its_host_globally_is_healthy(site, tmp_path):
    files = {
        "demo/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/libtop.so', ctypes.RTLD_GLOBAL)",
        "demo/libtop.so": shared_library(tmp_path / "libtop.so", TOP).read_bytes(),
        MODULE: module(tmp_path),
    }
    unpack_into(site.packages, files)
    assert site.execute(IMPORT) == "42"
    assert summary(examine(site)) == []


def test_a_function_that_this_python_lacks_is_an_error(site, tmp_path):
    binary = module(tmp_path, expression="PyFuture_Thing()", before="int PyFuture_Thing(void);")
    unpack_into(site.packages, {"demo/_m.abi3.so": binary})
    assert summary(examine(site)) == ["error undefined-symbol"]


def test_an_operator_library_for_another_torch_is_an_error(site, tmp_path):
    def install_torch(function):
        c10 = shared_library(tmp_path / "libc10.so", f"int {function}(void) {{ return 1; }}")
        unpack_into(site.packages, {"torch/lib/libc10.so": c10.read_bytes()}, "torch", "2.9.0")
        return c10

    c10 = install_torch("_ZN3c104warnEi")
    ops = shared_library(
        tmp_path / "_C.so", "int _ZN3c104warnEi(); int op() { return _ZN3c104warnEi(); }", c10
    )
    unpack_into(site.packages, {"demo/_C.so": ops.read_bytes(), MODULE: module(tmp_path, expression="1")})
    assert summary(examine(site)) == []

    install_torch("_ZN3c104warnEl")
    report = examine(site)
    assert summary(report) == ["error undefined-symbol"]
    assert "another torch than 2.9.0" in report.findings[0].message


def test_a_version_that_one_requirement_asks_of_another_must_exist(site, tmp_path):
    def install_linker(version):
        script = tmp_path / "versions"
        script.write_text(f"{version} {{ global: *; }};")
        library = shared_library(
            tmp_path / "liblink.so", "int jit() { return 42; }", f"-Wl,--version-script={script}"
        )
        unpack_into(site.packages, {"vendor/liblink.so": library.read_bytes()}, "linker")
        return library

    code = "int jit(); int top() { return jit(); }"
    top = shared_library(tmp_path / "libtop.so", code, install_linker("LINK_2"), "-Wl,-rpath,$ORIGIN")
    unpack_into(
        site.packages, {"vendor/libtop.so": top.read_bytes()}, "sparse", headers="Requires-Dist: linker\n"
    )
    binary = module(tmp_path, top, "-Wl,-rpath,$ORIGIN/../vendor")
    unpack_into(site.packages, {MODULE: binary}, headers="Requires-Dist: sparse\n")
    assert summary(examine(site)) == []

    install_linker("LINK_1")
    assert "LINK_2' not found" in site.execute(IMPORT, status=1)
    report = examine(site)
    assert summary(report) == ["error undefined-symbol"]
    assert report.findings[0].hint == "upgrade linker"


def test_a_damaged_library_of_a_requirement_still_gives_a_report(site, tmp_path):
    top = shared_library(tmp_path / "libtop.so", TOP)
    unpack_into(site.packages, {"vendor/libtop.so": top.read_bytes()[:200]}, "vendor")
    binary = module(tmp_path, top, "-Wl,-rpath,$ORIGIN/../vendor")
    unpack_into(site.packages, {MODULE: binary}, headers="Requires-Dist: vendor\n")
    assert set(summary(examine(site))) == {"error missing-library", "warning damaged-binary"}
