"""ExternalProject with local sources."""

from support.libraries import CMAKE, backdated, v_of, with_cmake

EXTERNAL = """
include(ExternalProject)
set(ARCHIVE ${CMAKE_BINARY_DIR}/installed/lib/libdep.a)
ExternalProject_Add(dep ORIGIN ${CMAKE_SOURCE_DIR}/dep BUILD_BYPRODUCTS ${ARCHIVE}
  CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${CMAKE_BINARY_DIR}/installed -DCMAKE_C_FLAGS=-fPIC)
add_dependencies(x dep)
target_link_libraries(x ${ARCHIVE})
"""
FILES = {
    "c/a.c": "int dep(void); int v(void) { return dep(); }",
    "dep/CMakeLists.txt": f"{CMAKE}add_library(dep STATIC dep.c)\ninstall(TARGETS dep DESTINATION lib)",
    "dep/dep.c": "int dep(void) { return 1; }",
    "dep/tests/unused.c": "",
}


def test_sources_that_it_copies_are_copied_again(project):
    with_cmake(project, FILES, after=EXTERNAL.replace("ORIGIN", "URL")).build()
    assert v_of(project.edit("dep/dep.c", "1", "2").build()) == "2"


def test_its_sources_are_inputs(project):
    first = with_cmake(project, FILES, after=EXTERNAL.replace("ORIGIN", "SOURCE_DIR")).build(
        "-o", "published"
    )
    project.build(env={"CMAKE_ARGS": "-DOTHER=1"})
    assert "Performing" not in project.log
    assert v_of(project.edit("dep/dep.c", "1", "2").build()) == "2"
    assert "dep/dep.c changed" in project.refuse(f"--precompiled={first}")
    assert v_of(backdated(project, FILES).build()) == "1"
    (project / "dep/tests/unused.c").unlink()
    assert v_of(project.build(f"--precompiled={first}")) == "1"
