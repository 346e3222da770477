"""Tiny distributions that are called torch."""

from urllib.parse import quote

from support.wheels import make_wheel

_PACKAGE = """
from types import SimpleNamespace
__version__ = "{version}"
version = SimpleNamespace(cuda=None, hip=None)
_C = SimpleNamespace(_GLIBCXX_USE_CXX11_ABI=True)
"""


def torch_index(folder, *versions):
    """A simple index in a folder, with a stand-in for each version of torch."""
    links = []
    for version in versions:
        files = {
            "torch/__init__.py": _PACKAGE.format(version=version),
            "torch/version.py": f'__version__ = "{version}"\n',
            "torch/utils/cpp_extension.py": 'FLAG = "-std=c++17"\n',
            "torch/include/torch/version.h": f'#define TORCH_VERSION "{version}"\n',
        }
        wheel = make_wheel(folder / "torch", files, name="torch", version=version)
        links.append(f'<a href="{quote(wheel.name)}">{wheel.name}</a>')
    (folder / "torch/index.html").write_text("\n".join(links))
    return folder
