"""`wheelset check`."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from wheelset.cli.render import print_json, render_verdict
from wheelset.cli.wheel_arguments import apply_settings, file_paths, wheel_paths
from wheelset.commands.check.checker import CheckOptions, check_sdist, check_wheels
from wheelset.commands.index.filenames import BY_PRODUCTS, SDIST_SUFFIX
from wheelset.config import values
from wheelset.host.errors import UsageError
from wheelset.link.against import open_distributions
from wheelset.target import Target


def check(arguments: Namespace) -> int:
    settings = apply_settings(arguments)
    paths = [path for path in file_paths(arguments.wheels) if not path.name.endswith(BY_PRODUCTS)]
    if not paths:
        raise UsageError("none of the files is a wheel or an sdist", "name the .whl and .tar.gz files")
    sdists = [path for path in paths if path.name.endswith(SDIST_SUFFIX)]
    target = Target.probe(None, dict(os.environ))
    options = CheckOptions(
        pypi=arguments.pypi,
        excluded=arguments.exclude,
        allow_undefined=arguments.allow_undefined,
        against=open_distributions(_against_paths(arguments.against)),
        max_size=_max_size(arguments.max_size),
    )
    verdicts = check_wheels([path for path in paths if path not in sdists], target, options)
    verdicts += [check_sdist(path, options) for path in sdists]
    if arguments.json:
        print_json(wheels=[verdict.to_json() for verdict in verdicts])
    else:
        for verdict in verdicts:
            if text := render_verdict(verdict, quiet=settings.quiet):
                print(text)
    return 0 if all(verdict.ok for verdict in verdicts) else 1


def _max_size(text: str | None) -> int | None:
    if text is None:
        return None
    try:
        return values.size(text)
    except ValueError as error:
        raise UsageError(f"--max-size {error}") from None


def _against_paths(words: list[str]) -> list[Path]:
    paths = []
    for word in words:
        paths += [Path(word)] if os.path.isdir(word) else wheel_paths([word])
    return list(dict.fromkeys(paths))
