"""Requirements files."""

import pytest
from packaging.requirements import Requirement
from support.plans import DYNAMIC, failure, plan, required
from support.wheels import member, requires


def test_includes_are_relative_to_the_including_file_and_constraints_only_narrow(project):
    files = {
        "r.txt": "--requirement=sub/a.txt\nb>=1\n",
        "sub/a.txt": "-rdeep/b.txt\n--constraint ../c.txt\n",
        "sub/deep/b.txt": "A_a\n",
        "c.txt": "a-a<2\nb!=1.5\nunused==1\n",
    }
    assert required(project, files) == ["A_a<2", "b!=1.5,>=1"]


def test_a_constraint_with_a_marker_narrows_only_there(project):
    assert required(project, {"r.txt": "a\n-c c.txt\n", "c.txt": "a<2; os_name == 'nt'\n"}) == [
        "a",
        'a<2; os_name == "nt"',
    ]


def test_a_constraint_reaches_a_static_dependency(project):
    project.write({"r.txt": "-c c.txt\n", "c.txt": "a<2\n"}).configure(
        'requirements = ["r.txt"]', DYNAMIC + '\ndependencies = ["a"]'
    )
    assert plan(project).main.requirements == ["a", "a<2"]


def test_everything_that_is_not_a_requirement_stays_out(project, capsys):
    text = "# use -i https://x\n--extra-index-url https://u:secret@h/s\n--pre\na==1 \\\n  --hash=sha256:00  # why\nb==${B_VERSION}\n"
    assert required(project, {"r.txt": text}, B_VERSION="2") == ["a==1", "b==2"]
    notes = capsys.readouterr().err
    assert "r.txt:2: --extra-index-url is for installers" in notes and "secret" not in notes


def test_a_url_is_kept_with_a_warning_or_reduced_to_its_name(project, capsys):
    files = {"r.txt": "-e git+https://example.org/a.git@v1#egg=a\n"}
    assert required(project, files) == ["a @ git+https://example.org/a.git@v1"]
    assert "PyPI refuses" in capsys.readouterr().err
    assert required(project, files, 'requirements = ["r.txt"]\nurl-requirements = "name"') == ["a"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a\n\nb >= = 1\n", "r.txt:3"),
        ("git+https://example.org/a.git@v1\n", "r.txt:1: this URL does not say which"),
        ("-r r.txt\n", "r.txt -> r.txt"),
        ("-r gone.txt\n", "r.txt:1 includes gone.txt"),
        ("-e .\n", "local path"),
        ("--indx-url x\n", '"--index-url"?'),
        ("a==${UNSET}\n", "not set"),
        ("a @ https://${TOKEN}@example.org/a.zip\n", "credentials would be published"),
    ],
)
def test_a_bad_line_is_refused_with_its_reason(project, text, words):
    message = failure(
        project.write({"r.txt": text}).configure('requirements = ["r.txt"]', DYNAMIC), TOKEN="hunter2"
    )
    assert words in message and "hunter2" not in message


def test_markers_keep_their_meaning_under_an_extra(project):
    (line,) = required(
        project,
        {"r.txt": "a; os_name == 'nt' or os_name == 'java'\n"},
        'extras-requirements.Dev_Tools = ["r.txt"]',
    )
    marker = Requirement(line).marker
    cases = [("nt", "dev-tools"), ("nt", ""), ("posix", "dev-tools")]
    assert [marker.evaluate({"os_name": name, "extra": extra}) for name, extra in cases] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"r.txt": '-r "a b/x.txt"\n-ra.txt', "a b/x.txt": "-r ../a.txt", "a.txt": "six"}, ["six"]),
        (
            {
                "r.txt": "Py_Yaml[x]\n--constraint=c/c.txt",
                "c/c.txt": "-c d.txt",
                "c/d.txt": "py.yaml<7\nother<1",
            },
            ["Py_Yaml[x]<7"],
        ),
        ({"r.txt": "six \\\n\t--hash=sha256:00 \\\n  # why\n--pre\n--only-binary :all:"}, ["six"]),
        ({"r.txt": "six\t# -r missing.txt\nnumpy>=1,\\\n<3\\"}, ["six", "numpy<3,>=1"]),
        (
            {"r.txt": "git+ssh://git@example.org/a.git@v1#subdirectory=x&egg=a"},
            ["a @ git+ssh://git@example.org/a.git@v1#subdirectory=x"],
        ),
        (
            {"r.txt": "https://example.org/a_b-1.0-py3-none-any.whl"},
            ["a_b @ https://example.org/a_b-1.0-py3-none-any.whl"],
        ),
    ],
)
def test_unusual_files_are_read_as_pip_reads_them(project, files, expected):
    wheel = project.write(files).configure('requirements = ["r.txt"]', DYNAMIC).build()
    assert list(map(Requirement, requires(wheel))) == list(map(Requirement, expected))


def test_a_secret_in_a_variable_stays_out_of_the_metadata(project):
    project.write({"r.txt": "a @ https://user:${TOKEN}@example.org/a.zip"}).configure(
        'requirements = ["r.txt"]', DYNAMIC
    )
    result = project.run("build", env={"TOKEN": "hunter2"}, status=None)
    assert "hunter2" not in result.stderr
    assert not any(b"hunter2" in member(wheel, "METADATA") for wheel in project.root.glob("dist/*.whl"))


def test_what_a_constraints_file_includes_is_a_constraint_too(project):
    files = {"r.txt": "a\n-c c.txt\n", "c.txt": "-r d.txt\n", "d.txt": "a<2\nb\n"}
    assert required(project, files) == ["a<2"]
