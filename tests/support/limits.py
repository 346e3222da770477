"""Runs wheelset with too little memory to take in oversized input."""

import sys

import pytest

from support.commands import run, source_env, wheelset

resource = pytest.importorskip("resource")

MEMORY = 200 << 20


def cap_resources():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    # This only ends a runaway; a refusal needs a hundredth of it.
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def refused(*arguments, **more):
    result = wheelset(*arguments, status=1, preexec_fn=cap_resources, **more)
    return result.stderr + result.stdout


def refused_by(code, path):
    """The message of a reader that is given a file too large to pack into a wheel in a quick test."""
    program = f"import sys\nfrom wheelset.host.boundary import boundary\nwith boundary(): {code}"
    result = run(sys.executable, "-c", program, path, env=source_env(), status=1, preexec_fn=cap_resources)
    assert "Traceback" not in result.stderr, result.stderr
    return result.stderr
