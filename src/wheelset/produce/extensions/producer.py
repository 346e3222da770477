"""Building `[[tool.wheelset.extensions]]` with Ninja."""

from __future__ import annotations

from pathlib import Path

from wheelset.binary import read_binary
from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.extensions.devices import apply_devices
from wheelset.produce.extensions.graph import Graph
from wheelset.produce.extensions.recipe import Recipe, read_recipe
from wheelset.produce.extensions.steps import add_extension
from wheelset.produce.extensions.uses import apply_uses
from wheelset.produce.ninja import NinjaBuild, relative
from wheelset.produce.produced import Produced
from wheelset.target import resources, tools
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry


def build_extensions(build: Build) -> Produced:
    """Compile and link all the extensions, in one run of Ninja."""
    folder = build.build_dir.extensions
    graph = Graph(build.plan.root, folder, build.jobs(resources.MEMORY_PER_GPU_JOB))
    produced = Produced()
    outputs: dict[str, Path] = {}
    for extension in build.plan.config.extensions:
        recipe = read_recipe(build, extension)
        apply_uses(build, recipe)
        produced.toolkits |= apply_devices(build, recipe)
        produced.library_dirs += _library_dirs(recipe)
        produced.watched += [pattern for pattern in extension.sources if not pattern.startswith(("!", "{"))]
        path = extension.name.replace(".", "/") + _module_suffix(build)
        outputs[path] = folder / "lib" / path
        add_extension(build, graph, recipe, outputs[path])

    produced.add(_run_ninja(build, graph, list(outputs.values())))
    for path, output in outputs.items():
        _check_exports(path, output)
        entry = Entry(path, OnDisk(output), "tool.wheelset.extensions", executable=True, native=True)
        produced.entries.append(entry)
    return produced


def _library_dirs(recipe: Recipe) -> list[Path]:
    """The folders in which the linker finds the recipe's libraries."""
    files = [Path(name) for name in recipe.libraries if Path(name).is_absolute()]
    return recipe.library_dirs + [file.parent for file in files]


def _module_suffix(build: Build) -> str:
    if not build.plan.stable_abi:
        return build.target.python.ext_suffix
    if build.target.platform.os == "windows":
        return ".pyd"
    return ".abi3.so"


def _run_ninja(build: Build, graph: Graph, outputs: list[Path]) -> Produced:
    root = build.plan.root
    folder = build.build_dir.extensions
    # Left to itself, hipcc compiles for NVIDIA wherever it finds nvcc.
    env = {"HIP_PLATFORM": "amd", **build.toolchain.env}
    program = build.tool("ninja", tools.NINJA, "building extensions")
    ninja = NinjaBuild.open(build, program.path, folder, root, env)

    storage.write_if_changed(folder / "compile_commands.json", graph.compile_commands())
    graph_changed = storage.write_if_changed(folder / "build.ninja", graph.text())
    if graph_changed:
        ninja.discard_dead()
    ninja.discard_stale()

    command = [*ninja.command, "-j", str(build.jobs())]
    if report.level == report.VERBOSE:
        command += ["-v", "-d", "explain"]
    process.run(command, what="compiling the extensions", env=env, cwd=root)

    include_dirs = []
    for extension in build.plan.config.extensions:
        include_dirs += [build.path(name) for name in extension.include_dirs]
    return ninja.record([relative(output, root) for output in outputs], include_dirs)


def _check_exports(path: str, output: Path) -> None:
    """Check that the module exports the PyInit function that its name calls for."""
    name = path.partition(".")[0].replace("/", ".")
    module = name.rpartition(".")[2]
    binary = read_binary(OnDisk(output), path)
    # A name outside ASCII is exported in Punycode.
    if not binary or not name.isascii() or module in binary.modules:
        return
    if binary.modules:
        raise WheelsetError(
            f"{name} exports PyInit_{binary.modules[0]}, so it cannot be imported under its name",
            "make the module's name in the source agree with the extension's",
        )
    report.warn(
        f"{name} does not export PyInit_{module}, so it cannot be imported",
        "that is fine if it is opened by path, as torch.ops.load_library does",
    )
