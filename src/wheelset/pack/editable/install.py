"""Makes an editable install: its tree, its state, and the wheel that points at them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from wheelset import runtime
from wheelset.config import skbuild_variables
from wheelset.config.rules import spell
from wheelset.config.settings import HONOURED
from wheelset.link.linker import LinkedWheel
from wheelset.link.loader_data import LOADER
from wheelset.pack.editable.first_format import write_first_format
from wheelset.pack.editable.homes import home_for, homes_in, remove_abandoned
from wheelset.pack.editable.layout import Layout, plan_layout
from wheelset.pack.editable.startup import finder_module, startup_files
from wheelset.pack.editable.state import EditableState, FinderPlan, RebuildCommand
from wheelset.pack.editable.tree import STATE, TREE, bring_edits_home, write_tree
from wheelset.pack.editable.watch import watched_sources
from wheelset.produce.build import Build
from wheelset.produce.inputs.environment import FLAG_VARIABLES
from wheelset.produce.produced import Produced
from wheelset.produce.toolchain.identity import STEERING_VARIABLES
from wheelset.resolve.plan import Plan
from wheelset.runtime.editable_support.install import USERS
from wheelset.wheel.content import Generated
from wheelset.wheel.manifest import Entry, Manifest, scheme_of
from wheelset.wheel.wheel import Wheel


def make_editable(build: Build, linked: LinkedWheel, produced: Produced, *, refresh: bool) -> Wheel:
    """Write the tree and the state, and return the wheel to install. With `refresh`, they are the installed one's."""
    plan = build.plan
    wheel = linked.wheel
    command = _rebuild_command(plan, produced)
    installed = _installed_finder(plan) if refresh else {}
    home = home_for(build, produced, command)
    if installed:
        home = Path(str(installed["tree"])).parent

    # With other options the environment gets another tree, and would not see an edit that waits in its last one.
    for other in homes_in(build.build_dir.root):
        bring_edits_home(other)

    layout = plan_layout(build, wheel.manifest, produced)
    state = EditableState(
        root=str(plan.root),
        rebuild=plan.settings.rebuild,
        layout=layout,
        packages=sorted({start.replace("/", ".") for start, _, _, _ in layout.mappings}),
        loaders=_loaders_to_run(linked.loaders, layout, home / TREE),
        watched=watched_sources(build, produced, layout.live.values()),
        command=command,
    )
    if installed and "format" not in installed:
        write_first_format(home, state)
    else:
        write_tree(home, layout)
        (home / USERS).mkdir(exist_ok=True)
        state.write(home / STATE)
        remove_abandoned(build.build_dir.root, home)

    names = {path.partition("/")[0].partition(".")[0] for path in (*layout.built, *layout.live)}
    finder = FinderPlan(wheel.id.name, str(plan.root), str(home / TREE), str(home / STATE), sorted(names))
    manifest = Manifest(entry for entry in wheel.manifest if scheme_of(entry.path))
    for path, text in startup_files(plan, finder, layout).items():
        manifest.add(Entry(path, Generated(text), "the editable install"))
    return replace(wheel, manifest=manifest)


def _installed_finder(plan: Plan) -> dict[str, object]:
    """The data of the finder that serves this project in the target's environment, or nothing."""
    for site in plan.target.python.site_dirs:
        path = Path(site, f"{finder_module(plan)}.py")
        if path.is_file():
            data = runtime.plan_in(path.read_text(encoding="utf-8")) or {}
            return data if data.get("root") == str(plan.root) else {}
    return {}


def _loaders_to_run(loaders: list[str], layout: Layout, tree: Path) -> dict[str, str]:
    """A wheel would have a line added to the package's __init__.py, but here that is the project's own file."""
    by_folder = {}
    for path in loaders:
        folder, _, name = path.rpartition("/")
        init = layout.built.get(f"{folder}/__init__.py")
        imports_it = init is not None and isinstance(init.content, Generated)
        if name == f"{LOADER}.py" and not imports_it:
            by_folder[folder] = str(tree / path)
    return by_folder


def _rebuild_command(plan: Plan, produced: Produced) -> RebuildCommand:
    values = {}
    for name, value in plan.settings.given().items():
        if value is not None and not plan.settings.keys[name].one_time:
            values[name] = value
    if plan.variant:
        values["variant"] = plan.variant
    for name, option in plan.options.items():
        if option.demanded and not option.source.startswith("tool."):
            values[name] = option.value
    values.update(plan.user_defines)
    steering = sorted(
        {*HONOURED, *skbuild_variables.OBEYED, *STEERING_VARIABLES, *FLAG_VARIABLES, *produced.variables}
    )
    # The settings that last are among the arguments.
    kept_variables = [
        name for name in (*steering, "WHEELSET_CACHE_DIR") if name not in skbuild_variables.SETTINGS
    ]
    return RebuildCommand(
        arguments=[f"-C{name}={spell(value)}" for name, value in values.items()],
        env={name: plan.env[name] for name in kept_variables if name in plan.env},
        unset=[*steering, *plan.options, *plan.config.env],
    )
