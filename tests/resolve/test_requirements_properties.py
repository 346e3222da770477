"""Any requirements file is read as pip reads it."""

from dataclasses import replace
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from support import need_module
from support.projects import Project
from support.properties import scratch

from wheelset.resolve.requirements_file import RequirementsReader

ENDS = ["", "", " ", "  # a comment with -i and ; in it", "\t#x \\"]
MARKERS = ["", "", '; os_name == "nt"', " ;python_version<'3' or (os_name=='a' and os_name!='b')"]
HASHES = ["", "", " --hash=sha256:00", " \\\n    --hash sha256:00 \\\n    --hash=sha256:11"]
INCLUDES = ["-r ", "-r", "--requirement ", "--requirement=", "--requirem=", "-c ", "--constraint=", " -c\t"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32-be"]


def joined(*choices):
    return st.tuples(*map(st.sampled_from, choices)).map("".join)


requirement_lines = joined(
    ["", " ", "\t"], ["numpy", "My.Lib-GPU", "a_b", "${NAME}"], ["", "[x]", " [x, y]"],
    ["", ">=1", " >= 1.0, <2", "==1.*", " \\\n  ~=1.4", "(==2+cpu)", "==${VERSION}"], MARKERS, HASHES, ENDS,
)  # fmt: skip
url_lines = joined(
    ["n @ https://example.org/n.zip#sha256=00", "n[x]@git+https://example.org/n.git@v1",
     "git+https://example.org/n.git@v1#egg=n", "https://example.org/n-1.0-py3-none-any.whl"],
    ["", ' ; os_name == "nt"'], ENDS,
)  # fmt: skip
option_lines = joined(
    ["", "# only a comment", "  # -r absent.txt \\", "--pre", "--no-index", "-i https://example.org/simple",
     "--extra-index-url=https://example.org/x", "-f 'a b'", "--only-binary :all:", "--prefer-bin"],
    ENDS,
)  # fmt: skip


def requirement_files(*included):
    lines = requirement_lines | url_lines | option_lines
    # pip allows no editable among constraints, and only the top file is never read as constraints.
    lines |= st.just("-e git+https://example.org/e.git#egg=e") if len(included) > 1 else st.nothing()
    lines |= joined(INCLUDES, included, ENDS) if included else st.nothing()

    def saved(lines, ending, last, encoding):
        text = "\ufeff" * encoding.endswith("-be") + "\n".join(lines) + last
        return text.replace("\n", ending).encode(encoding)

    choices = map(st.sampled_from, (["\n", "\r\n"], ["", "\n"], ENCODINGS))
    return st.builds(saved, st.lists(lines, max_size=6), *choices)


def facts(requirement, marker, url):
    url = url and url.partition("#egg=")[0]
    specifier = "" if url else str(requirement.specifier)
    return requirement.name, frozenset(requirement.extras), specifier, str(marker), url


def as_pip_reads(path):
    from pip._internal.req.constructors import install_req_from_parsed_requirement
    from pip._internal.req.req_file import RequirementsFileParser, parse_requirements

    parse_file = RequirementsFileParser._parse_and_recurse

    def keep_constraints(parser, filename, constraint, *more):
        # The one difference: pip installs what a constraints file includes with -r.
        for line in parse_file(parser, filename, constraint, *more):
            yield replace(line, constraint=line.constraint or constraint)

    with mock.patch.object(RequirementsFileParser, "_parse_and_recurse", keep_constraints):
        lines = list(parse_requirements(str(path), session=None))

    found = {False: set(), True: set()}
    for parsed in lines:
        item = install_req_from_parsed_requirement(parsed)
        found[parsed.constraint].add(
            facts(Requirement(str(item.req)), item.markers, item.link and item.link.url)
        )
    return found


@settings(max_examples=80)
@given(requirement_files("sub/b.txt", "'sub/c d.txt'"), requirement_files('"c d.txt"'), requirement_files())
def test_requirements_files_are_read_as_pip_reads_them(top, middle, bottom):
    need_module("pip")
    env = {"NAME": "from-env", "VERSION": "3.1"}
    with scratch() as folder, pytest.MonkeyPatch.context() as patch:
        Project(folder).write({"a.txt": top, "sub/b.txt": middle, "sub/c d.txt": bottom})
        for name, value in env.items():
            patch.setenv(name, value)
        ours = RequirementsReader(folder, env, keep_urls=True).read(["a.txt"])
        assert as_pip_reads(folder / "a.txt") == {
            constraint: {facts(item, item.marker, item.url) for item in items}
            for constraint, items in ((False, ours.required), (True, ours.constraints))
        }
