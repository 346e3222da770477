"""Published wheels, split with their libraries in a part, and a PyInstaller bundle of a split project."""

import pytest
from support import need
from support.commands import run, wheelset, written
from support.downloads import wheel_from_pypi

pytestmark = pytest.mark.slow

NUMPY = "numpy==2.1.3"

# Each has the globs of its libraries, some work that uses them, and what that prints.
WHEELS = {
    "pygame==2.6.1": (
        "pygame.libs/**",
        """
        import io, pygame, pygame.font, pygame.freetype, pygame.mixer
        pygame.font.init()
        text = pygame.font.Font(None, 20).render("wheel", True, "white")
        file = io.BytesIO()
        pygame.image.save(text, file, "text.png")
        print(pygame.image.load(io.BytesIO(file.getvalue())).get_size() == text.get_size())
        """,
        "True",
    ),
    "pillow==11.0.0": (
        "pillow.libs/**",
        """
        import io
        from PIL import Image, ImageFont
        for kind in ("JPEG", "WEBP", "TIFF", "JPEG2000"):
            file = io.BytesIO()
            Image.new("RGB", (64, 32), "red").save(file, kind)
            assert Image.open(file).convert("RGB").getpixel((1, 1))[0] > 250
        print(ImageFont.load_default(12).getname()[0])
        """,
        "Aileron",
    ),
    NUMPY: (
        "numpy.libs/**",
        "import numpy; print(numpy.linalg.solve([[2, 0], [0, 4]], [2, 8]))",
        "[1. 2.]",
    ),
    "scipy==1.14.1": (
        "scipy.libs/**,scipy/special/libsf_error_state.so",
        """
        from scipy import integrate, linalg, special
        print(linalg.det([[2, 0], [0, 4]]), special.gamma(5), round(integrate.quad(abs, 0, 2)[0], 6))
        """,
        "8.0 24.0 2.0",
    ),
    "h5py==3.12.1": (
        "h5py.libs/**",
        """
        import io, h5py
        with h5py.File(io.BytesIO(), "w") as file:
            print(file.create_dataset("d", data=range(10), compression="gzip")[:].sum())
        """,
        "45",
    ),
    "pyzmq==26.2.0": (
        "pyzmq.libs/**",
        """
        import zmq
        context = zmq.Context()
        with context.socket(zmq.PAIR) as one, context.socket(zmq.PAIR) as other:
            one.bind("inproc://pair")
            other.connect("inproc://pair")
            one.send(zmq.curve_keypair()[0])
            print(len(other.recv()))
        """,
        "40",
    ),
    "shapely==2.0.6": (
        "shapely.libs/**",
        "from shapely import box; print(box(0, 0, 2, 2).intersection(box(1, 1, 3, 3)).area)",
        "1.0",
    ),
    "psycopg2-binary==2.9.10": (
        "psycopg2_binary.libs/**",
        "from psycopg2.extensions import parse_dsn; print(parse_dsn('postgresql:///shop'))",
        "{'dbname': 'shop'}",
    ),
    "opencv-python-headless==4.10.0.84": (
        "opencv_python_headless.libs/**",
        """
        import cv2, numpy
        _, data = cv2.imencode(".png", numpy.full((4, 6), 7, "uint8"))
        print(cv2.resize(cv2.imdecode(data, 0), (3, 2)).sum())
        """,
        "42",
    ),
    # These globs take the extension module pyarrow.lib too.
    "pyarrow==18.1.0": (
        "pyarrow/lib*.so,pyarrow/lib*.so.*",
        """
        import io, pyarrow, pyarrow.compute, pyarrow.parquet
        file = io.BytesIO()
        pyarrow.parquet.write_table(pyarrow.table({"n": [1, 2, 3]}), file)
        print(pyarrow.compute.sum(pyarrow.parquet.ParquetFile(file).read(use_threads=False)["n"]))
        """,
        "6",
    ),
    "av==13.1.0": (
        "av.libs/**",
        """
        import io, av
        file = io.BytesIO()
        with av.open(file, "w", "mp4") as container:
            stream = container.add_stream("mpeg4", rate=24)
            container.mux(stream.encode(av.VideoFrame(640, 480, "yuv420p")))
            container.mux(stream.encode())
        file.seek(0)
        print([frame.width for frame in av.open(file).decode()])
        """,
        "[640]",
    ),
}
NEED_NUMPY = ("scipy", "h5py", "shapely", "opencv")


@pytest.mark.parametrize("requirement", WHEELS)
def test_a_published_wheel_works_in_halves(requirement, site, tmp_path):
    globs, work, expected = WHEELS[requirement]
    whole = wheel_from_pypi(requirement)
    part, main = written(wheelset("split", whole, f"--part=native={globs}", "-o", tmp_path / "set"))
    if requirement.startswith(NEED_NUMPY):
        site.install(wheel_from_pypi(NUMPY))
    env = {"PYGAME_HIDE_SUPPORT_PROMPT": "1"}

    assert "native==" in site.install(main).execute(work, env=env, status=1)
    site.uv("install", "--no-index", "--no-deps", "--target", tmp_path / "apart", part)
    assert site.execute(work, env={**env, "PYTHONPATH": tmp_path / "apart"}) == expected
    assert site.install(part).execute(work, env=env) == expected


def bundled(site, code, folder, *options):
    """The program that PyInstaller makes of some code."""
    need("objdump")
    site.pip("install", "pyinstaller==6.11.1", "setuptools<80")
    (folder / "app.py").write_text(code)
    env = {"PYTHONPATH": None, "PYINSTALLER_CONFIG_DIR": folder / "config"}
    run(site.python, "-m", "PyInstaller", "app.py", *options, cwd=folder, env=env)
    return folder / "dist/app/app"


def test_pyinstaller_bundles_a_split_project(copy_of, site, tmp_path):
    plain = copy_of("plain").append('[tool.wheelset.parts.libplain]\nfiles = ["plain/lib/**"]')
    app = bundled(site.install(*plain.build_all()), "import plain; print(plain.value())", tmp_path)
    site.uv("uninstall", "plain", "libplain")
    assert run(app).stdout == "42\n"


def test_pyinstaller_bundles_a_part_package_and_a_top_level_module(copy_of, site, tmp_path):
    site.install(*copy_of("sample").build_all())
    (module,) = site.packages.glob("_native.*.so")
    code = "import _native, sample, libsample; libsample.load(); print(_native.value(), sample.value())"
    app = bundled(site, code, tmp_path, f"--add-binary={module}:.")
    site.uv("uninstall", "sample", "libsample")
    assert run(app).stdout == "42 42\n"
