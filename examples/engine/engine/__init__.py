"""A small inference engine."""

from pathlib import Path

from engine.bindings import next_token
from engine.version import __version__

__all__ = ["WORKER", "__version__", "next_token"]

WORKER = Path(__file__).parent / "bin" / "worker"
