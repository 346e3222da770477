"""An extension's precompiled header."""

from __future__ import annotations

from pathlib import Path

from wheelset.host import storage
from wheelset.host.languages import CXX, C
from wheelset.produce.build import Build
from wheelset.produce.extensions.dialects import Gnu
from wheelset.produce.extensions.graph import Graph
from wheelset.produce.extensions.recipe import Recipe, Source, short_name
from wheelset.produce.extensions.units import is_plain
from wheelset.produce.headers import spelled_header


class Pch:
    """It is for the C++ sources, or for the C sources if there are none."""

    def __init__(self, build: Build, recipe: Recipe, dialect: Gnu) -> None:
        self._build = build
        self._recipe = recipe
        self._dialect = dialect
        self.language = CXX if recipe.has(CXX) else C
        self._folder = build.build_dir.extensions / "pch" / short_name(build, recipe, Path("pch"))
        # GCC and Clang take a precompiled header wherever one lies beside the header, so there are two copies.
        self._header = self._folder / "precompiled.h"
        self._text_header = self._folder / "included.h"
        self.output = dialect.pch_output(self._header)

    def is_for(self, source: Source) -> bool:
        return bool(self._recipe.extension.pch) and source.language == self.language and is_plain(source)

    def is_precompiled_for(self, source: Source) -> bool:
        """It holds only for the flags that made it. No cache stores what is compiled with it, and zig makes none."""
        build = self._build
        has_own_flags = source.path in self._recipe.file_flags or source.path in build.debug_files
        return self.is_for(source) and not (
            has_own_flags or build.plan.settings.objects or build.toolchain.is_zig
        )

    def text_header(self) -> Path:
        """For the sources that cannot use the precompiled one. They must mean the same."""
        storage.write_if_changed(self._text_header, self._text())
        return self._text_header

    def flags(self) -> list[str]:
        return self._dialect.pch_flags(self._header)

    def add_step(self, graph: Graph, prefix: list[str]) -> None:
        dialect = self._dialect
        storage.write_if_changed(self._header, self._text())
        command = prefix + dialect.precompile(Source(self._header, self.language))
        variables = dialect.rule_variables(self.language, self.output, launcher=[])
        variables["title"] = f"precompiling {', '.join(self._recipe.extension.pch)}"
        graph.add(dialect.compile_rule(self.language), self.output, [self._header], command, variables)

    def _text(self) -> str:
        return "".join(
            f"#include {spelled_header(self._build, name)}\n" for name in self._recipe.extension.pch
        )
