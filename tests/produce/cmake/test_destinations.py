"""Where CMake's install goes, and what installed CMake files say."""

import os

import pytest
from support.commands import run
from support.projects import Project
from support.wheels import member, names, payload

HEAD = "cmake_minimum_required(VERSION 3.21)\nproject(demo {})\n"
INSTALL = "install(FILES a.txt DESTINATION demo)\n"
ELF = b"\x7fELF" + bytes(200)


def with_cmake(project, body, tool="", languages="NONE"):
    files = {"CMakeLists.txt": HEAD.format(languages) + body, "a.txt": "a", "b.txt": "b"}
    return project.write(files).configure(tool, 'version = "1.0"\ndynamic = ["dependencies"]')


@pytest.mark.parametrize(
    ("lines", "path"),
    [
        (
            "set(CMAKE_INSTALL_PREFIX demo)\ninstall(FILES a.txt DESTINATION ${CMAKE_INSTALL_PREFIX}/x)",
            "demo/x",
        ),
        ('set(CMAKE_INSTALL_PREFIX OUTSIDE CACHE PATH "" FORCE)\n' + INSTALL, "demo"),
        (
            "set(CMAKE_INSTALL_PREFIX ${SKBUILD_PLATLIB_DIR}/demo)\ninstall(FILES a.txt DESTINATION x)",
            "demo/x",
        ),
    ],
)
def test_a_projects_own_prefix_stays_in_the_wheel(project, tmp_path, lines, path):
    wheel = with_cmake(project, lines.replace("OUTSIDE", f"{tmp_path}/out")).build()
    assert f"{path}/a.txt" in payload(wheel)
    assert not (tmp_path / "out").exists()


def test_a_packagers_prefix_and_destdir_are_ignored(project, tmp_path):
    with_cmake(project, "install(FILES a.txt DESTINATION ${CMAKE_INSTALL_PREFIX}/demo)")
    env = {"CMAKE_ARGS": f"-DCMAKE_INSTALL_PREFIX={tmp_path}/out", "DESTDIR": tmp_path / "out"}
    assert "demo/a.txt" in payload(project.build(env=env))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "line",
    [
        "install(FILES b.txt DESTINATION OUTSIDE)",
        "install(FILES b.txt DESTINATION ../../../../../../out)",
        'install(CODE "file(INSTALL ${CMAKE_SOURCE_DIR}/b.txt DESTINATION OUTSIDE)")',
    ],
)
def test_a_file_for_another_place_is_named_and_not_written(project, tmp_path, line):
    with_cmake(project, INSTALL + line.replace("OUTSIDE", f"{tmp_path}/out"), 'cmake.targets = ["install"]')
    assert payload(project.build()) == ["demo/__init__.py", "demo/a.txt"]
    assert f"{tmp_path}/out/b.txt" in project.log
    assert not (tmp_path / "out").exists()


def test_a_binary_for_another_place_stops_the_build(project, tmp_path):
    with_cmake(project, f"{INSTALL}install(FILES libx.so DESTINATION {tmp_path}/out)").write({"libx.so": ELF})
    assert f"{tmp_path}/out/libx.so" in project.refuse()
    assert not (tmp_path / "out").exists()


def test_scripts_find_installed_files_with_or_without_destdir(project):
    body = """
        install(CODE [[
          file(COPY_FILE ${CMAKE_INSTALL_PREFIX}/demo/a.txt $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/demo/c.txt)
          file(COPY_FILE ${CMAKE_INSTALL_PREFIX}/demo/c.txt ${CMAKE_INSTALL_PREFIX}/demo/d.txt)
        ]])
    """
    assert member(with_cmake(project, INSTALL + body).build(), "demo/d.txt") == b"a"


def test_an_install_into_a_package_is_packed_and_leaves_the_source_tree_alone(project):
    body = """
        install(FILES a.txt DESTINATION ${CMAKE_SOURCE_DIR}/demo/data)
        install(FILES b.txt DESTINATION ${CMAKE_SOURCE_DIR}/demo/ignored)
        install(FILES b.txt DESTINATION demo/lib)
    """
    with_cmake(project, body).write({".gitignore": "ignored\ndist"}).commit()
    assert payload(project.build()) == ["demo/__init__.py", "demo/data/a.txt", "demo/lib/b.txt"]
    assert "warning" not in project.log
    assert os.listdir(project / "demo") == ["__init__.py"]


def test_an_installed_file_replaces_the_packages_placeholder(project):
    with_cmake(project, INSTALL).write({"demo/a.txt": "placeholder"})
    assert member(project.build(), "demo/a.txt") == b"a"
    assert "its own version" in project.log


EXPORT = """
    add_library(core SHARED core.c)
    target_include_directories(core INTERFACE $<INSTALL_INTERFACE:TOP/include>)
    install(TARGETS core EXPORT core DESTINATION TOP/lib)
    install(FILES a.txt DESTINATION TOP/include)
    install(EXPORT core DESTINATION TOP/lib/cmake/core)
    include(CMakePackageConfigHelpers)
    set(HEADERS TOP/include)
    configure_package_config_file(config.in coreConfig.cmake INSTALL_DESTINATION TOP/lib/cmake/core PATH_VARS HEADERS)
    install(FILES ${CMAKE_BINARY_DIR}/coreConfig.cmake DESTINATION TOP/lib/cmake/core)
"""
CONFIG = (
    '@PACKAGE_INIT@\nset_and_check(H "@PACKAGE_HEADERS@")\ninclude("${CMAKE_CURRENT_LIST_DIR}/core.cmake")\n'
)
PART = 'parts.core = { name = "libdemo", package = "libdemo", files = ["demo/lib/**", "demo/include/**"] }'


@pytest.mark.parametrize(
    ("top", "tool", "prefix"),
    [
        ("${SKBUILD_PLATLIB_DIR}/demo", "", "demo"),
        ("${SKBUILD_DATA_DIR}", 'cmake.install-dir = "demo"', "../../.."),
        ("demo", PART, "libdemo"),
        ("${SKBUILD_PLATLIB_DIR}/demo", PART, "libdemo"),
    ],
)
def test_exported_targets_work_once_installed(project, site, tmp_path, top, tool, prefix):
    with_cmake(project, EXPORT.replace("TOP", top), tool, "C")
    wheels = project.write({"core.c": "int core;", "config.in": CONFIG}).build_all()
    for wheel in wheels:
        assert not any(os.fsencode(tmp_path) in member(wheel, name) for name in names(wheel))
    site.install(*wheels)
    project.run("clean")
    lines = """
        find_package(core REQUIRED)
        get_target_property(headers core INTERFACE_INCLUDE_DIRECTORIES)
        file(READ ${headers}/a.txt text)
    """
    user = Project(tmp_path / "user").write({"CMakeLists.txt": HEAD.format("NONE") + lines})
    run("cmake", "-S", user.root, "-B", user / "b", f"-DCMAKE_PREFIX_PATH={site.packages / prefix}")


def test_no_installed_cmake_or_pkg_config_file_names_the_build_dir(project):
    body = """
        file(WRITE ${CMAKE_BINARY_DIR}/x.pc "prefix=${CMAKE_INSTALL_PREFIX}/demo")
        file(WRITE ${CMAKE_BINARY_DIR}/x.cmake "set(A ${SKBUILD_SCRIPTS_DIR}/tool ${CMAKE_BINARY_DIR}/gone)")
        install(FILES ${CMAKE_BINARY_DIR}/x.pc ${CMAKE_BINARY_DIR}/x.cmake DESTINATION demo/share)
    """
    wheel = with_cmake(project, body).build()
    assert member(wheel, "x.pc") == b"prefix=${pcfiledir}/.."
    assert (
        member(wheel, "x.cmake")
        == b"set(A ${CMAKE_CURRENT_LIST_DIR}/../../../../../bin/tool /nonexistent/cmake/gone)"
    )
    assert "demo/share/x.cmake" in project.log


def test_a_config_in_the_data_folder_finds_headers_in_site_packages(project, site):
    body = """
        add_library(core INTERFACE)
        install(TARGETS core EXPORT core INCLUDES DESTINATION ${SKBUILD_PLATLIB_DIR}/demo ${SKBUILD_DATA_DIR}/lib)
        install(EXPORT core DESTINATION ${SKBUILD_DATA_DIR}/lib)
    """
    wheel = with_cmake(project, body).build()
    site.install(wheel)
    text = member(wheel, "core.cmake").decode().replace("${CMAKE_CURRENT_LIST_DIR}", str(site.root / "lib"))
    assert f'"{site.packages}/demo;{site.root}/lib/."' in text
