from pathlib import Path

from setuptools import find_namespace_packages, setup

SHARED = ("config", "launch", "forca_msgs")
CODE = ("forca_agent", "forca_cli", "forca_core", "forca_sim", "forca_skills")
# What programs import from. It cannot lie at the root, where the script `forca` is.
PUBLIC = {"forca": "public/forca"}


def pinned(name: str) -> list[str]:
    lines = Path("requirements", f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


setup(
    name="forca",
    version="0.1.0",
    description="Force-aware robot programs, written and revised by a language model, on ROS 2",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=[
        *find_namespace_packages(include=[f"{name}*" for name in CODE], exclude=["*.__pycache__"]),
        *PUBLIC,
    ],
    package_dir=PUBLIC,
    package_data={"": ["*"]},  # Every folder is a package, so every file in one ships.
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/forca"]),
        ("share/forca", sorted(map(str, Path().glob("*.xml")))),
        *(
            (f"share/forca/{file.parent}", [str(file)])
            for folder in SHARED
            for file in sorted(Path(folder).rglob("*"))
            if file.is_file() and file.suffix != ".pyc"
        ),
    ],
    install_requires=pinned("base") + pinned("ros"),
    extras_require={name: pinned(name) for name in ("dask", "dev", "panel", "sam")},
    entry_points={"console_scripts": ["forca = forca_cli.main:main"]},
)
