"""From what a setup.py did to a draft, and the list of what it does that no table can hold."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from wheelset.commands.init.change import Existing
from wheelset.commands.init.draft import Data, Draft, lookup, some
from wheelset.commands.init.setuppy.extensions import add_extensions
from wheelset.commands.init.setuppy.files import add_files
from wheelset.commands.init.setuppy.metadata import add_metadata
from wheelset.commands.init.versions import text_of
from wheelset.config.settings import HONOURED

# Keywords that are translated, and those that leave no mark on a wheel or only an obsolete one.
_HANDLED = frozenset(
    """name version description long_description long_description_content_type author author_email maintainer
    maintainer_email url download_url project_urls license license_expression license_file license_files keywords
    classifiers python_requires install_requires extras_require setup_requires entry_points packages package_dir
    py_modules package_data exclude_package_data include_package_data scripts data_files headers ext_modules
    ext_package cmdclass options use_scm_version zip_safe platforms test_suite tests_require test_loader provides
    requires obsoletes script_name script_args""".split()  # noqa: SIM905
)
# Commands of these modules do what `uses` does.
_KNOWN_COMMANDS = (
    "setuptools.",
    "distutils.",
    "torch.utils.cpp_extension.",
    "pybind11.",
    "Cython.",
    "wheel.",
)
_VARIABLE = re.compile(
    r"""\b(?:environ\.get\(|getenv\(|environ\[)\s*["'](\w+)["']\s*(?:[,)]|\](?!\s*=[^=]))"""
)
_PLATFORM = re.compile(
    r"\b(sys\.(?:platform|version_info|byteorder|maxsize)|os\.name|platform\.(?:system|machine|python_implementation))\b"
)


def translate(existing: Existing, observed: Data, env: Mapping[str, str]) -> Draft:
    root, script = existing.root, text_of(existing.root / "setup.py")
    observed["uses_skbuild"] = bool(re.search(r"(?m)^\s*(from|import) (skbuild|scikit_build_core)\b", script))
    draft = Draft(build_requires=observed["setup_requires"])
    draft.replaces = [name for name in ("setup.py", "setup.cfg", "MANIFEST.in") if (root / name).is_file()]
    draft.replaces += ["[tool.setuptools]"] * bool(lookup(existing.data, "tool.setuptools"))
    add_metadata(existing, observed, draft)
    add_files(root, observed, draft)
    add_extensions(root, observed, env, draft)
    draft.by_hand += [
        *_variables(observed, script, env),
        *_commands(observed),
        *_other_choices(observed, script),
    ]
    return draft


def _variables(observed: Data, script: str, env: Mapping[str, str]) -> Iterator[str]:
    # The text shows reads in the branches and commands that did not run.
    for name in dict.fromkeys([*observed["env_read"], *_VARIABLE.findall(script)]):
        if name in observed["env_set"]:
            continue
        state = "set" if name in env else "not set"
        remedy = (
            "wheelset honours it too; check that setup.py meant the same by it."
            if name in HONOURED
            else "If it should still steer the build, declare it under [tool.wheelset.options] or [tool.wheelset.env]."
        )
        yield f"setup.py reads the variable {name}, which was {state}. {remedy}"
    for name in observed["env_set"]:
        yield f"setup.py sets the variable {name}. Use the extension's compiler, flags or uses, or set it yourself."


def _commands(observed: Data) -> Iterator[str]:
    for name, kind in observed["commands"].items():
        if not kind.startswith(_KNOWN_COMMANDS):
            yield (
                f"The custom command {name} ({kind.rpartition('.')[2]}) is not translated. "
                "Flags belong in the extension, and build steps in [[tool.wheelset.commands]]."
            )
    for command in ("build", "build_ext", "build_py", "egg_info"):
        options = observed["options"].get(command, {})
        if names := [name for name, value in options.items() if value not in ("", "0", None)]:
            yield f"The options {some(names)} of {command} are not translated. Give the extensions what they need."


def _other_choices(observed: Data, script: str) -> Iterator[str]:
    for keyword in observed["keywords"]:
        if keyword not in _HANDLED:
            yield f"The setup() argument {keyword} is not translated. If it builds something, use a command or CMake."
    if tests := sorted(set(_PLATFORM.findall(script))):
        yield (
            f"setup.py tests {some(tests)}, and only this machine's branch is translated. "
            "Add the others as [[tool.wheelset.when]] blocks or as markers."
        )
