"""Variants, templates and nightlies."""

import json

import pytest
from packaging.version import Version
from support import need, need_module
from support.commands import wheelset, written
from support.index import served
from support.projects import Project
from support.wheels import member, requires

TABLE = 'dynamic = ["version", "dependencies", "optional-dependencies"]'
VARIANTS = """
version = { file = "v", nightly = "date+run" }
build-info = "demo/info.py"
options.USE_CUDA = { default = false }
[tool.wheelset.variants.cpu]
local = "cpu"
default = true
[tool.wheelset.variants.cu13]
name = "demo-gpu"
local = "cu{cuda.major}{cuda.minor}"
options = { USE_CUDA = true }
extras = { cudnn = ["nvidia-cudnn-cu{cuda.major}"] }
[tool.wheelset.variants.rocm]
local = "rocm{rocm.major}{rocm.minor}"
"""
STATED = ["--variant=cu13", "--cuda-version=13.1"]


@pytest.fixture
def with_variants(project):
    return project.write({"v": "1.2.0"}).configure(VARIANTS, TABLE)


def identity(project, *arguments, **more):
    (wheel,) = project.plan(*arguments, **more)["wheels"]
    return f"{wheel['name']} {wheel['version']}"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "demo 1.2.0+cpu"),
        (STATED, "demo-gpu 1.2.0+cu131"),
        ([*STATED, "--name-suffix=edge", "--local=none"], "demo-gpu-edge 1.2.0"),
        (["--name=other", "--version=3.0", "--build-number=2"], "other 3.0.post2+cpu"),
        (["--version=3.0+mine", "--build-number=1"], "demo 3.0+mine"),
        (["--nightly", "--nightly-run=20270105.3"], "demo 1.2.0.dev20270105003+cpu"),
        (["--variant=rocm", "--rocm-version=6.2.4", "--local={variant}.x"], "demo 1.2.0+rocm.x"),
    ],
)
def test_names_and_versions(with_variants, arguments, expected):
    assert identity(with_variants, *arguments) == expected


def test_nightlies_sort_in_time_order_and_use_utc(with_variants):
    def nightly(epoch, run):
        return Version(
            identity(
                with_variants,
                "--nightly",
                f"--nightly-run={run}",
                env={"SOURCE_DATE_EPOCH": epoch, "TZ": "Pacific/Auckland"},
            ).split()[1]
        )

    assert nightly(1799193599, 9) < nightly(1799193599, 999) < nightly(1799193600, 0)
    assert str(nightly(1799193599, "20200101.7")) == "1.2.0.dev20270105007+cpu"
    assert "from 0 to 999" in with_variants.refuse("--nightly", "--nightly-run=1000", status=2)
    assert '"date+run"' in with_variants.edit("pyproject.toml", '"date+run"', '"date"').refuse(
        "--nightly", "--nightly-run=3", status=2
    )


def test_an_install_build_keeps_the_projects_name_and_has_no_label(with_variants):
    wheel = with_variants.install_build(
        {"variant": "cu13", "cuda-version": "13.0", "extra-requires": "a>=1 | b"}
    )
    assert wheel.name == "demo-1.2.0-py3-none-any.whl" and requires(wheel) == [
        "a>=1",
        "b",
        'nvidia-cudnn-cu13; extra == "cudnn"',
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--variant=cu31"], 2, 'did you mean "cu13"? the variants are: cpu, cu13, rocm'),
        ([*STATED, "-CUSE_CUDA=0"], 2, "needs USE_CUDA=true, but -C USE_CUDA sets it to false"),
        (
            ["--variant=cpu", "--variant=rocm", "--rocm-version=6.2", "--local=none"],
            1,
            "would both write demo-1.2.0",
        ),
        (["--local={cuda.mayor}"], 1, '"cuda.major"?'),
        (["--local={commit}"], 1, "not a git checkout"),
    ],
)
def test_refusals_come_before_any_work(with_variants, arguments, status, words):
    with_variants.edit(
        "pyproject.toml", "[tool.wheelset]", '[tool.wheelset]\ncommands = [{ run = ["touch", "ran"] }]'
    )
    assert words in with_variants.refuse(*arguments, status=status) and not (with_variants / "ran").exists()


def test_a_missing_toolkit_stops_the_variant(with_variants):
    assert "needs rocm, and no such toolkit is present" in with_variants.refuse(
        "--variant=rocm", env={"PATH": "", "ROCM_HOME": None, "ROCM_PATH": None}
    )


def test_auto_picks_by_toolkit_and_torch(with_variants):
    need("nvcc")
    need_module("torch")
    result = with_variants.run("plan", "--variant=auto")
    assert "demo-gpu 1.2.0+cu13" in result.stdout and 'picked "cu13": cuda 13.' in result.stderr
    with_variants.edit(
        "pyproject.toml",
        "[tool.wheelset]",
        '[tool.wheelset]\npins.torch = "exact"\nlocal-suffix = "torch{torch.major}"',
    )
    result = with_variants.run("plan", "--variant=auto")
    assert "demo 1.2.0+cpu.torch2" in result.stdout and "was not built for cuda" in result.stderr


def test_all_variants_each_have_their_own_build_dir(with_variants):
    wheels = with_variants.build_all("--variant=all", "--cuda-version=13.0", "--rocm-version=6.2")
    assert [wheel.name.rsplit("-", 3)[0] for wheel in wheels] == [
        "demo-1.2.0+cpu",
        "demo_gpu-1.2.0+cu130",
        "demo-1.2.0+rocm62",
    ]
    assert len(list(with_variants.root.glob("build/wheelset/*"))) == 3
    assert b"toolkits = {'cuda': '13.0'" in member(wheels[1], "info.py")


@pytest.mark.slow
def test_pip_and_uv_build_the_plain_sdist_and_a_variants(with_variants, site, wheelhouse):
    plain, gpu = with_variants.build("--sdist"), with_variants.build("--sdist", "--variant=cu13")
    assert (plain.name, gpu.name) == ("demo-1.2.0.tar.gz", "demo_gpu-1.2.0.tar.gz")
    for install, uninstall in ((site.pip, ["-y"]), (site.uv, [])):
        for sdist, name, variant in ((plain, "demo", "cpu"), (gpu, "demo-gpu", "cu13")):
            install(
                "install",
                "--no-index",
                "--find-links",
                wheelhouse,
                sdist,
                env={"WHEELSET_CUDA_VERSION": "13.0", "WHEELSET_NIGHTLY": "1", "PIP_NO_CACHE_DIR": "1"},
            )
            assert (
                site.execute("from demo import info; print(info.name, info.version, info.variant)")
                == f"{name} 1.2.0 {variant}"
            )
            install("uninstall", *uninstall, name)


def test_variants_installed_over_each_other_are_found_at_import(with_variants, site, tmp_path):
    cpu, gpu = with_variants.build(), with_variants.build(*STATED)
    bystander = Project(tmp_path / "tools").configure(name="demo-tools").build()
    assert site.install(cpu, bystander).execute("import demo; print('alone')") == "alone"
    assert "pip uninstall demo demo-gpu" in site.install(gpu).execute("import demo", status=1)


def test_edit_keeps_generated_modules_true(with_variants, site):
    (wheel,) = written(wheelset("edit", with_variants.build(), "--name=demo-next", "--version=2"))
    assert (
        site.install(wheel).execute("from demo import info; print(info.name, info.__version__)")
        == "demo-next 2+cpu"
    )


class TestStandardVariants:
    @pytest.fixture
    def published(self, project):
        project.configure("""
            build-info = "demo/info.py"
            variants.cpu = { default = true, properties = [] }
            variants.cu13.properties = ["nvidia :: cuda_version_lower_bound :: 13.0", "nvidia :: sm_arch :: 90_real"]
        """)
        project.build_all("--variant=cu13")
        project.build_all("--variant=cpu")
        return project / "dist"

    def test_the_files_are_valid(self, published):
        need_module("variantlib")
        from variantlib.variant_dist_info import VariantDistInfo
        from variantlib.variants_json import VariantsJson

        assert sorted(path.name.removeprefix("demo-1.0-") for path in published.iterdir()) == [
            "py3-none-any-cu13.whl",
            "py3-none-any-null.whl",
            "py3-none-any.whl",
            "variants.json",
        ]
        assert set(VariantsJson(json.loads((published / "demo-1.0-variants.json").read_text())).variants) == {
            "cu13",
            "null",
        }
        described = VariantDistInfo(
            member(published / "demo-1.0-py3-none-any-cu13.whl", "variant.json"), "cu13"
        )
        assert len(described.variant_desc.properties) == 2
        wheelset("check", published)

    def test_uv_selects_from_a_package_index(self, published, site, tmp_path):
        wheelset("index", *published.iterdir(), "-o", tmp_path / "index")
        gpu = {
            "NV_VARIANT_PROVIDER_FORCE_CUDA_DRIVER_VERSION": "13.0",
            "NV_VARIANT_PROVIDER_FORCE_SM_ARCH": "9.0",
        }
        with served(tmp_path / "index") as server:
            flags = ["--preview-features", "wheel-variants", "--index", f"{server.url}/simple/"]
            site.uv("install", *flags, "demo", env=gpu)
        assert site.execute("from demo import info; print(info.variant)") == "cu13"

    def test_uv_selects_and_pip_takes_the_plain_wheel(self, published, site):
        def installed(env):
            site.uv(
                "install",
                "--reinstall",
                "--preview-features",
                "wheel-variants",
                "--find-links",
                published,
                "--no-index",
                "demo",
                env=env,
            )
            return site.execute("from demo import info; print(info.variant)")

        assert (
            installed(
                {
                    "NV_VARIANT_PROVIDER_FORCE_CUDA_DRIVER_VERSION": "13.0",
                    "NV_VARIANT_PROVIDER_FORCE_SM_ARCH": "9.0",
                }
            )
            == "cu13"
        )
        assert installed({}) == "cpu"
        site.pip("install", "--force-reinstall", "--no-index", "--find-links", published, "demo")
        assert not (site.packages / "demo-1.0.dist-info/variant.json").exists()
