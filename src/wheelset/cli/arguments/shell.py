"""The arguments of `completion`."""

from __future__ import annotations

from argparse import ArgumentParser


def completion(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that is to read the script")
