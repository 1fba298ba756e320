"""The build backend that pip calls. It needs nothing but the standard library, since `make` does the building.

`backend.py PACKAGE FOLDER` packs a package that `make python` has built.
"""

import base64
import hashlib
import os
import platform
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = ".".join(re.findall(r"#define GEMMUX_VERSION_\w+ (\d+)", (ROOT / "include/gemmux/base.h").read_text()))
NAME = f"gemmux-{VERSION}"
OLDEST_GLIBC = 28

METADATA = f"""\
Metadata-Version: 2.1
Name: gemmux
Version: {VERSION}
Summary: Matrix products on NVIDIA GPUs and on the CPU, for NumPy, PyTorch, CuPy and JAX
Requires-Python: >=3.10
Description-Content-Type: text/markdown

{(ROOT / "README.md").read_text(encoding="utf-8")}"""


def platform_tag(files: list[Path]) -> str:
    """Names the oldest glibc that has every symbol version which the files ask for."""
    binaries = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    versions = subprocess.check_output(["readelf", "--version-info", *binaries], text=True)
    minor = max(OLDEST_GLIBC, *map(int, re.findall(r"GLIBC_2\.(\d+)", versions)))
    return f"manylinux_2_{minor}_{platform.machine()}"


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def pack(package: Path, folder: Path) -> Path:
    files = sorted(file for file in package.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    tag = f"cp310-abi3-{platform_tag(files)}"
    info = {
        "METADATA": METADATA,
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: gemmux\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": "[console_scripts]\ngemmux = gemmux.__main__:main\n",
    }
    path = folder / f"{NAME}-{tag}.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as wheel:
        for file in files:
            wheel.write(file, file.relative_to(package.parent))
        for name, text in info.items():
            wheel.writestr(f"{NAME}.dist-info/{name}", text)
        record = "".join(record_line(name, wheel.read(name)) for name in wheel.namelist())
        wheel.writestr(f"{NAME}.dist-info/RECORD", f"{record}{NAME}.dist-info/RECORD,,\n")
    return path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    subprocess.run(["make", "python", f"PYTHON={sys.executable}"], cwd=ROOT, check=True)
    return pack(ROOT / "build/python/gemmux", Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT).split(b"\0")[:-1]
    path = Path(sdist_directory) / f"{NAME}.tar.gz"
    with tarfile.open(path, "w:gz") as archive, tempfile.TemporaryDirectory() as scratch:
        for name in map(os.fsdecode, tracked):
            archive.add(ROOT / name, f"{NAME}/{name}")
        (Path(scratch) / "PKG-INFO").write_text(METADATA, encoding="utf-8")
        archive.add(Path(scratch) / "PKG-INFO", f"{NAME}/PKG-INFO")
    return path.name


if __name__ == "__main__":
    print(f"Packed {pack(Path(sys.argv[1]), Path(sys.argv[2]))}")
