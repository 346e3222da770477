"""Building `[[tool.wheelset.extensions]]` with Ninja."""

from __future__ import annotations

import hashlib
from pathlib import Path

from wheelset.binary import read_binary
from wheelset.host import process, report, storage
from wheelset.host.errors import WheelsetError
from wheelset.produce.build import Build
from wheelset.produce.extensions import devices
from wheelset.produce.extensions.dialects import Gnu, Msvc
from wheelset.produce.extensions.graph import Graph
from wheelset.produce.extensions.recipe import Recipe, read_recipe
from wheelset.produce.extensions.uses import apply_uses, need_distribution
from wheelset.produce.ninja import NinjaBuild, relative
from wheelset.produce.produced import Produced
from wheelset.target import resources, tools
from wheelset.wheel.content import OnDisk
from wheelset.wheel.manifest import Entry


def build_extensions(build: Build) -> Produced:
    plan, folder, produced = build.plan, build.build_dir.extensions, Produced()
    graph = Graph(plan.root, folder, build.jobs(resources.MEMORY_PER_GPU_JOB))
    outputs: dict[str, Path] = {}
    for extension in plan.config.extensions:
        recipe = read_recipe(build, extension)
        apply_uses(build, recipe)
        produced.toolkits |= devices.apply_devices(build, recipe)
        produced.library_dirs += [
            *recipe.library_dirs,
            *(Path(name).parent for name in recipe.libraries if Path(name).is_absolute()),
        ]
        produced.watched += [pattern for pattern in extension.sources if pattern[:1] not in "!{"]
        path = extension.name.replace(".", "/") + _suffix(build)
        outputs[path] = folder / "lib" / path
        _add_extension(build, graph, recipe, outputs[path])
    produced.add(_run_ninja(build, graph, list(outputs.values())))
    for path, output in outputs.items():
        _check_exports(path, output)
        produced.entries.append(
            Entry(path, OnDisk(output), "tool.wheelset.extensions", executable=True, native=True)
        )
    return produced


def _check_exports(path: str, output: Path) -> None:
    name, binary = path.partition(".")[0].replace("/", "."), read_binary(OnDisk(output), path)
    if binary and name.isascii() and (last := name.rpartition(".")[2]) not in binary.modules:
        if binary.modules:
            raise WheelsetError(
                f"{name} exports PyInit_{binary.modules[0]}, so it cannot be imported under its name",
                "make the module's name in the source agree with the extension's",
            )
        report.warn(
            f"{name} does not export PyInit_{last}, so it cannot be imported",
            "that is fine if it is opened by path, as torch.ops.load_library does",
        )


def _suffix(build: Build) -> str:
    if build.plan.stable_abi:
        return ".pyd" if build.target.platform.os == "windows" else ".abi3.so"
    return build.target.python.ext_suffix


def _short_name(build: Build, recipe: Recipe, source: Path) -> Path:
    """A name that stays short however deep the source lies, for Windows' limit on paths."""
    key = f"{recipe.extension.name} {relative(source, build.plan.root)}".encode(errors="surrogateescape")
    stem = "".join(letter for letter in source.stem if letter.isascii() and letter.isalnum())[:24]
    return build.build_dir.extensions / "obj" / f"{stem}-{hashlib.sha256(key).hexdigest()[:8]}"


def _add_extension(build: Build, graph: Graph, recipe: Recipe, output: Path) -> None:
    dialect = (Msvc if build.toolchain.msvc else Gnu)(build, recipe)
    objects: list[tuple[Path, str]] = []
    for source, language in recipe.sources:
        stem, title = _short_name(build, recipe, source), f"compiling {dialect.path(source)}"
        if language == "cython":
            recipe.include_dirs.append(source.parent)
            source, language = _add_cython(build, graph, recipe, source, stem)
        target = stem.with_suffix(dialect.object_suffix)
        command = dialect.compile(language, source, target)
        graph.note_compilation(source, target, command)
        command = [
            *_mpi_variables(build, recipe, language),
            *build.toolchain.launcher_for(language, build.plan.root),
            *command,
        ]
        pool = {"pool": "gpu"} if language in ("cuda", "hip") else {}
        graph.add(
            dialect.depfile_style(language),
            target,
            [source],
            command,
            (),
            title=title,
            dependencies=dialect.path(target) + ".d",
            **pool,
        )
        objects.append((target, language))
    if devices.is_relocatable(recipe):
        kernels = [path for path, language in objects if language == "cuda"]
        target = _short_name(build, recipe, Path("dlink")).with_suffix(dialect.object_suffix)
        graph.add(
            "run",
            target,
            kernels,
            dialect.device_link(kernels, target),
            title=f"linking the device code of {recipe.extension.name}",
        )
        objects.append((target, "cuda"))
    language = "c" if all(language == "c" for _, language in objects) else "cxx"
    listed = dialect.path(_short_name(build, recipe, Path("objects")).with_suffix(".rsp"))
    command = [*_mpi_variables(build, recipe, language), *dialect.link(language, listed, output)]
    graph.add(
        "link",
        output,
        [path for path, _ in objects],
        command,
        dialect.library_files(),
        title=f"linking {recipe.extension.name}",
        objects=listed,
    )


def _mpi_variables(build: Build, recipe: Recipe, language: str) -> list[str]:
    """Tells MPI's wrapper which compiler to run. It is on the command line so that Ninja sees it change."""
    variable = {"c": "CC", "cxx": "CXX"}.get(language)
    if not variable or "mpi" not in recipe.extension.uses or build.target.host.os == "windows":
        return []
    compiler = recipe.own_compiler(language) or build.toolchain.stated(variable)
    if not compiler or Path(compiler[0]).name.startswith("mpi"):
        return []
    return ["env", *(f"{family}_{variable}={' '.join(compiler)}" for family in ("OMPI", "MPICH", "I_MPI"))]


def _add_cython(build: Build, graph: Graph, recipe: Recipe, source: Path, stem: Path) -> tuple[Path, str]:
    cython, root, flags = (
        need_distribution(build, "cython"),
        build.plan.root,
        recipe.extension.flags.cython,
    )
    head = source.read_bytes()[:2000].replace(b" ", b"")
    language = "cxx" if "--cplus" in flags or b"distutils:language=c++" in head else "c"
    output = stem.with_suffix(".cpp" if language == "cxx" else ".c")
    is_module = (
        sum(kind == "cython" for _, kind in recipe.sources) == 1
        or source.stem == recipe.extension.name.rpartition(".")[2]
    )
    command = [
        build.target.python.executable,
        "-m",
        "cython",
        "-M",
        *["--cplus"] * (language == "cxx"),
        *flags,
    ]
    command += [
        word for folder in dict.fromkeys(recipe.include_dirs) for word in ("-I", relative(folder, root))
    ]
    command += ["--module-name", recipe.extension.name] * is_module + [
        relative(source, root),
        "-o",
        relative(output, root),
    ]
    version = [path for path in [cython.site / "Cython/Shadow.py"] if path.exists()]
    graph.add(
        "gcc",
        output,
        [source],
        command,
        version,
        title=f"translating {relative(source, root)}",
        dependencies=relative(output, root) + ".dep",
    )
    return output, language


def _run_ninja(build: Build, graph: Graph, outputs: list[Path]) -> Produced:
    root, folder = build.plan.root, build.build_dir.extensions
    # Left to itself, hipcc compiles for NVIDIA wherever it finds nvcc.
    env = {"HIP_PLATFORM": "amd", **build.toolchain.env}
    ninja = NinjaBuild(build, build.tool("ninja", tools.NINJA, "building extensions").path, folder, root, env)
    storage.write_if_changed(folder / "compile_commands.json", graph.compile_commands())
    if storage.write_if_changed(folder / "build.ninja", graph.text()):
        ninja.discard_dead()
    ninja.discard_stale()
    explain = ["-v", "-d", "explain"] * (report.level == report.VERBOSE)
    process.run(
        [*ninja.command, "-j", str(build.jobs()), *explain],
        what="compiling the extensions",
        env=env,
        cwd=root,
    )
    folders = [
        build.path(folder) for extension in build.plan.config.extensions for folder in extension.include_dirs
    ]
    return ninja.record([relative(output, root) for output in outputs], folders)
