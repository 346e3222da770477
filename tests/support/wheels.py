"""Reads and makes wheels without wheelset."""

import hashlib
import os
import re
import zipfile
from email.parser import Parser

from support.commands import run


def names(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return archive.namelist()


def payload(wheel):
    return sorted(name for name in names(wheel) if ".dist-info/" not in name)


def member(wheel, suffix):
    (name,) = [name for name in names(wheel) if name.endswith(suffix)]
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(name)


def metadata(wheel):
    return Parser().parsestr(member(wheel, ".dist-info/METADATA").decode())


def requires(wheel):
    return metadata(wheel).get_all("Requires-Dist", [])


def raw_members(wheel):
    """Each member's compressed bytes."""
    with zipfile.ZipFile(wheel) as archive, open(wheel, "rb") as file:
        found = {}
        for info in archive.infolist():
            file.seek(info.header_offset + 26)
            sizes = file.read(4)
            file.seek(int.from_bytes(sizes[:2], "little") + int.from_bytes(sizes[2:], "little"), os.SEEK_CUR)
            found[info.filename] = hashlib.sha256(file.read(info.compress_size)).hexdigest()
        return found


def make_wheel(folder, files, name="demo", version="1.0", tag="py3-none-any", headers=""):
    """A wheel as another tool would write it. Files that start as ELF or a script does are executable."""
    import base64

    stem = f"{name}-{version}"
    files = {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}
    files.setdefault(
        f"{stem}.dist-info/METADATA",
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}".encode(),
    )
    purelib = str(tag.endswith("any")).lower()
    files.setdefault(
        f"{stem}.dist-info/WHEEL",
        f"Wheel-Version: 1.0\nGenerator: other\nRoot-Is-Purelib: {purelib}\nTag: {tag}\n".encode(),
    )
    digests = {
        path: base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        for path, data in files.items()
    }
    rows = [f'"{path}",sha256={digests[path]},{len(data)}\n' for path, data in files.items()]
    files.setdefault(f"{stem}.dist-info/RECORD", "".join([*rows, f"{stem}.dist-info/RECORD,,\n"]).encode())
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as archive:
        for path, data in files.items():
            info = zipfile.ZipInfo(path)
            info.external_attr = (0o100755 if data.startswith((b"\x7fELF", b"#!")) else 0o100644) << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED, compresslevel=3)
    return folder / f"{stem}-{tag}.whl"


def readelf(wheel, suffix, folder, flags="-dW"):
    path = folder / "readelf-input"
    path.write_bytes(member(wheel, suffix))
    return run("readelf", flags, path).stdout


def run_path(wheel, suffix, folder):
    """The kind and value of a member's run path, as readelf sees it."""
    match = re.search(r"\((RPATH|RUNPATH)\).*\[(.*)\]", readelf(wheel, suffix, folder))
    return match and (match[1], match[2])
