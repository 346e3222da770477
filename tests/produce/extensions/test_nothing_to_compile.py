"""Builds that take every object from another build, and only link."""

from support.libraries import v_of, with_extension


def test_a_variant_whose_objects_are_all_shared_is_linked(project):
    with_extension(project, {"c/a.c": "int v(void) { return 1; }"})
    project.append('variants = { a = { default = true, local = "a" }, b = { local = "b" } }')
    assert list(map(v_of, project.build_all("--variant", "all"))) == ["1", "1"]
