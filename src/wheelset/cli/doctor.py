"""`wheelset doctor`."""

from __future__ import annotations

import json
import os
from argparse import Namespace

from wheelset.cli.render import render_verdict
from wheelset.commands.check.verdict import Verdict
from wheelset.commands.doctor.command import diagnose
from wheelset.commands.doctor.lookup import find_environment
from wheelset.commands.doctor.report import Report
from wheelset.host.report import table

_JSON_FORMAT = 1


def doctor(arguments: Namespace) -> int:
    target = find_environment(arguments.python, dict(os.environ))
    report = diagnose(arguments.name, target)
    if arguments.json:
        print(json.dumps({"format": _JSON_FORMAT, **report.to_json()}, indent=2))
    else:
        print(_render(report))
    return 0 if report.ok else 1


def _render(report: Report) -> str:
    facts = table([*report.facts.items(), *report.variables.items()], indent="")
    verdict = Verdict(report.facts["distribution"], report.findings)
    return f"{facts}\n\n{render_verdict(verdict, quiet=False)}"
