"""`cmake.move` and `cmake.install-targets`."""

from support import need
from support.wheels import member, payload

HEAD = "cmake_minimum_required(VERSION 3.21)\nproject(demo NONE)\n"


def test_installed_files_are_moved_before_they_are_excluded(project):
    need("cmake")
    lists = """
        install(FILES a.txt b.log DESTINATION src/demo)
        install(FILES a.txt DESTINATION src/demo/far/away)
        install(FILES a.txt top.py DESTINATION .)
        install(FILES a.txt DESTINATION ${SKBUILD_HEADERS_DIR})
        file(WRITE ${CMAKE_BINARY_DIR}/demo.pc "libdir=${CMAKE_INSTALL_PREFIX}/lib")
        install(FILES ${CMAKE_BINARY_DIR}/demo.pc DESTINATION lib/pkgconfig)
    """
    project.configure("""
        exclude = ["/demo/b.log", "/src"]
        cmake.move = { "src/demo" = "demo", "src/demo/far" = "near", "*.py" = "", "." = "{data}" }
    """)
    wheel = project.write({"CMakeLists.txt": HEAD + lists, "a.txt": "", "b.log": "", "top.py": ""}).build()
    assert sorted(payload(wheel)) == [
        "demo-1.0.data/data/a.txt",
        "demo-1.0.data/data/lib/pkgconfig/demo.pc",
        "demo-1.0.data/headers/a.txt",
        "demo/__init__.py",
        "demo/a.txt",
        "near/away/a.txt",
        "top.py",
    ]
    assert member(wheel, "demo.pc") == b"libdir=${pcfiledir}/.."


def test_an_install_target_takes_the_place_of_the_default_install(project):
    need("cmake")
    lists = """
        install(FILES a.txt DESTINATION demo COMPONENT wanted)
        install(FILES b.txt DESTINATION demo)
        add_custom_target(some COMMAND ${CMAKE_COMMAND} -DCMAKE_INSTALL_COMPONENT=wanted -P cmake_install.cmake)
    """
    project.configure('cmake.install-targets = ["some"]')
    project.write({"CMakeLists.txt": HEAD + lists, "a.txt": "", "b.txt": ""})
    for _ in range(2):
        assert sorted(payload(project.build())) == ["demo/__init__.py", "demo/a.txt"]
