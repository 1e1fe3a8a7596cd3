"""What an installation outside the checkout gets."""

import runpy
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from helpers import ROOT

from forca_skills.program.names import PROVIDED

# Whatever else is tracked must be in the wheel.
FOR_DEVELOPERS = (
    *(".", "benchmarks/", "docs/", "examples/", "requirements/", "test/"),
    *("LICENSE", "MANIFEST.in", "Makefile", "pyproject.toml", "setup.py"),
    *(page.name for page in ROOT.glob("*.md")),
)


def build(kind, source):
    call = f"from setuptools import build_meta; build_meta.build_{kind}('dist')"
    built = subprocess.run(
        [sys.executable, "-c", call], cwd=source, capture_output=True, text=True, check=False
    )
    assert built.returncode == 0, built.stderr
    (archive,) = (source / "dist").iterdir()
    return archive


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="git knows which files are ours")
def test_a_wheel_built_from_the_source_archive_holds_every_tracked_file(tmp_path):
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    tracked = [name for name in listed if (ROOT / name).is_file()]
    for name in tracked:
        (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "clone" / name)
    with tarfile.open(build("sdist", tmp_path / "clone")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path / "source")
    with zipfile.ZipFile(build("wheel", next((tmp_path / "source").iterdir()))) as wheel:
        shipped = {name.split(".data/data/")[-1] for name in wheel.namelist()}

    def installed(name):
        if name == "resource/forca":
            return "share/ament_index/resource_index/packages/forca"
        if name.startswith(("forca_", "public/")) and not name.startswith("forca_msgs/"):
            return name.removeprefix("public/")
        return f"share/forca/{name}"

    wanted = {installed(n) for n in tracked if n != "forca" and not n.startswith(FOR_DEVELOPERS)}
    assert {name for name in shipped if ".dist-info/" not in name} == wanted
    packages = {name.split("/")[0] for name in wanted} - {"share"}
    assert {f"{package}/py.typed" for package in packages} <= shipped


def test_an_editor_sees_the_names_that_the_sandbox_provides():
    module = runpy.run_path(str(ROOT / "public" / "forca" / "__init__.py"))
    names = {name: value for name, value in module.items() if not name.startswith("__")}
    assert names == PROVIDED, "Bring public/forca/__init__.py into step."


def test_the_lock_file_agrees_with_every_pin():
    def pins(name):
        lines = (ROOT / "requirements" / f"{name}.txt").read_text().splitlines()
        return {line.replace("[fastrtps]", "") for line in lines if not line.startswith("#")}

    assert set().union(*map(pins, ("base", "ros", "dev", "panel"))) - pins("lock") == set()
    assert not [pin for pin in pins("lock") if "/" in pin or "==" not in pin]
