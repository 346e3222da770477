"""From what a setup.py did to a draft, with notes on what cannot be translated."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from wheelset.commands.init.draft import Draft, lookup, short_list, unique
from wheelset.commands.init.existing import Existing
from wheelset.commands.init.setuppy.extensions import add_extensions
from wheelset.commands.init.setuppy.files import add_files
from wheelset.commands.init.setuppy.metadata import add_metadata
from wheelset.commands.init.setuppy.observed import Observed
from wheelset.commands.init.tree import text_of
from wheelset.config.settings import HONOURED

# The arguments of setup() that are translated, do not change the wheel, or are obsolete.
_HANDLED_ARGUMENTS = frozenset(
    """name version description long_description long_description_content_type author author_email maintainer
    maintainer_email url download_url project_urls license license_expression license_file license_files keywords
    classifiers python_requires install_requires extras_require setup_requires entry_points packages package_dir
    py_modules package_data exclude_package_data include_package_data scripts data_files headers ext_modules
    ext_package cmdclass options use_scm_version zip_safe platforms test_suite tests_require test_loader provides
    requires obsoletes script_name script_args""".split()  # noqa: SIM905
)
# Commands of these modules do what `uses` does.
_KNOWN_COMMAND_MODULES = (
    "setuptools.",
    "distutils.",
    "torch.utils.cpp_extension.",
    "pybind11.",
    "Cython.",
    "wheel.",
)
_VARIABLE_READ = re.compile(
    r"""\b(?:environ\.get\(|getenv\(|environ\[)\s*["'](\w+)["']\s*(?:[,)]|\](?!\s*=[^=]))"""
)
_PLATFORM_TEST = re.compile(
    r"\b(sys\.(?:platform|version_info|byteorder|maxsize)|os\.name|platform\.(?:system|machine|python_implementation))\b"
)
_SKBUILD_IMPORT = re.compile(r"^\s*(from|import) (skbuild|scikit_build_core)\b", re.MULTILINE)


def translate_setup(existing: Existing, observed: Observed, env: Mapping[str, str]) -> Draft:
    root = existing.root
    script = text_of(root / "setup.py")
    draft = Draft(build_requires=observed["setup_requires"], replaces=_replaced_configuration(existing))
    add_metadata(existing, observed, draft)
    add_files(root, observed, draft)
    add_extensions(root, observed, env, draft, uses_skbuild=bool(_SKBUILD_IMPORT.search(script)))
    draft.by_hand += _variable_notes(observed, script, env)
    draft.by_hand += _command_notes(observed)
    draft.by_hand += _argument_notes(observed)
    draft.by_hand += _platform_notes(script)
    return draft


def _replaced_configuration(existing: Existing) -> list[str]:
    replaced = [name for name in ("setup.py", "setup.cfg", "MANIFEST.in") if (existing.root / name).is_file()]
    if lookup(existing.data, "tool.setuptools"):
        replaced.append("[tool.setuptools]")
    return replaced


def _variable_notes(observed: Observed, script: str, env: Mapping[str, str]) -> Iterator[str]:
    # The text shows reads in the branches and commands that did not run.
    for name in unique(observed["env_read"] + _VARIABLE_READ.findall(script)):
        if name in observed["env_set"]:
            continue
        state = "set" if name in env else "not set"
        if name in HONOURED:
            remedy = "wheelset honours it too; check that setup.py meant the same by it."
        else:
            remedy = "If it should still steer the build, declare it under [tool.wheelset.options] or [tool.wheelset.env]."
        yield f"setup.py reads the variable {name}, which was {state}. {remedy}"
    for name in observed["env_set"]:
        yield f"setup.py sets the variable {name}. Use the extension's compiler, flags or uses, or set it yourself."


def _command_notes(observed: Observed) -> Iterator[str]:
    for command, qualified_name in observed["commands"].items():
        if not qualified_name.startswith(_KNOWN_COMMAND_MODULES):
            class_name = qualified_name.rpartition(".")[2]
            yield (
                f"The custom command {command} ({class_name}) is not translated. "
                "Flags belong in the extension, and build steps in [[tool.wheelset.commands]]."
            )
    for command in ("build", "build_ext", "build_py", "egg_info"):
        options = observed["options"].get(command, {})
        names = [name for name, value in options.items() if value not in ("", "0", None)]
        if names:
            yield f"The options {short_list(names)} of {command} are not translated. Give the extensions what they need."


def _argument_notes(observed: Observed) -> Iterator[str]:
    for name in observed["arguments"]:
        if name not in _HANDLED_ARGUMENTS:
            yield f"The setup() argument {name} is not translated. If it builds something, use a command or CMake."


def _platform_notes(script: str) -> Iterator[str]:
    tests = sorted(set(_PLATFORM_TEST.findall(script)))
    if tests:
        yield (
            f"setup.py tests {short_list(tests)}, and only this machine's branch is translated. "
            "Add the others as [[tool.wheelset.when]] blocks or as markers."
        )
