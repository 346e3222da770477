"""No output shows a URL's password or token."""

import json
import zipfile

import pytest
from support.commands import wheelset
from support.wheels import make_wheel

from wheelset.host.redaction import hide_credentials

URL = "https://user:hunter2@example.invalid/simple"


@pytest.mark.parametrize(
    "user_info",
    [
        "u:pw",
        "token",
        ":pw",
        "u:p%40w",
        "u:p@w",
        "u:p/w",
        "u:/w",
        "u:1/w",
        "u:p@w/x",
        "u:p#w?x",
        "u:p w",
        'u:p"w',
        "u:p\\w",
        "u:p'w",
        "u:[pw",
        "me@x.org:pw",
        "u:pä",
    ],
)
@pytest.mark.parametrize("host", ["example.org", "mirror:8080", "[::1]"])
def test_any_password_is_hidden_in_text_and_in_json(user_info, host):
    text = f"-DA=https://{user_info}@{host}/a;http://{user_info}@{host} next"
    hidden = f"-DA=https://****@{host}/a;http://****@{host} next"
    assert hide_credentials(text) == hidden
    assert json.loads(hide_credentials(json.dumps([text, "a@b"], indent=0))) == [hidden, "a@b"]


def test_tokens_in_a_query_are_hidden():
    url = "https://example.org/a.whl?X-Amz-Signature={0}&page=2&private_token={0}#sha256=00"
    assert hide_credentials(url.format("abc")) == url.format("****")


@pytest.mark.parametrize(
    "text",
    [
        "a @ git+https://example.org:8443/a.git@v1",
        "git+ssh://git@example.org/a.git@v1",
        "https://example.org/@me, me@example.org",
        "https://example.org/new?assignees=me&template=bug_report_form.md",
        "PATH=/bin:/sbin:/opt/python@3.13/bin",
        "cannot fetch http://mirror:80: ask me@example.org",
    ],
)
def test_other_urls_are_left_alone(text):
    assert hide_credentials(text) == text


def test_plans_commands_tools_and_wheels_show_no_password(project):
    long_url = URL.replace("hunter2", "hunter2" * 20)
    project.configure(f"""
        options.MIRROR = {{ default = "" }}
        build-info = "demo/info.py"
        commands = [{{ run = ["sh", "run.sh", "{long_url}"], outputs = ["demo/made"] }}]
    """).write({"run.sh": "printf https://user:hunter2; sleep 0.1; echo @example.invalid; touch demo/made"})
    for arguments in (["plan"], ["plan", "--json"], ["build", "--verbose"]):
        result = project.run(*arguments, "-C", f"MIRROR={long_url}")
        said = result.stdout + result.stderr
        assert "hunter2" not in said and "****@example.invalid" in said
    with zipfile.ZipFile(next((project / "dist").glob("*.whl"))) as wheel:
        assert not any(b"hunter2" in wheel.read(name) for name in wheel.namelist())
    assert project.build("-C", f"MIRROR={long_url}", "--precompiled", wheel.filename, "-o", "again")


def test_errors_show_no_password(project):
    project.configure()
    for arguments in (["build", "--jobs", URL], ["init", "--template", URL], ["build", "-C", URL]):
        assert "hunter2" not in project.run(*arguments, status=2).stderr
    # These take it for a path.
    wheel = f"{URL}/demo-1.0-py3-none-any.whl"
    for arguments in (
        ["inspect", wheel],
        ["build", wheel],
        ["build", "--precompiled", wheel.replace("https", "s3")],
    ):
        assert "hunter2" not in project.run(*arguments, status=None).stderr
    assert "hunter2" not in project.call_hook("build_wheel", "dist", {"jobs": URL}, status=2)


def test_credentials_that_would_be_published_get_a_warning(project):
    project.configure(project=f'version = "1.0"\ndependencies = ["a @ {URL}/a.zip"]')
    for flags in ([], ["--sdist"]):
        project.build(*flags)
        assert "holds credentials" in project.log and "hunter2" not in project.log


def test_reports_on_finished_wheels_show_no_password(tmp_path):
    plain = make_wheel(tmp_path / "plain", {"demo/a.py": ""})
    leaky = make_wheel(tmp_path / "leaky", {"demo/a.py": ""}, headers=f"Requires-Dist: a @ {URL}/a.zip\n")
    page = tmp_path / "page.html"
    for arguments in (["inspect", "--json", "--html", page], ["diff", plain], ["check", "--pypi"]):
        result = wheelset(*arguments, leaky, status=None)
        assert "hunter2" not in result.stdout + result.stderr
    assert "hunter2" not in page.read_text()
