"""What pyproject.toml says by hand: its package list, whose gaps an editable install hides, and its lower bounds."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parent.parent
NOT_SHIPPED = {"tests", "docs", "examples", "benchmarks", "build", "dist", "runs"}


def test_the_wheel_holds_every_source_file_and_nothing_else(tmp_path):
    copy = tmp_path / "checkout"
    copy.mkdir()
    for path in ROOT.iterdir():
        if path.name.startswith(".") or path.name in NOT_SHIPPED or (path / "pyvenv.cfg").exists():
            continue
        if path.is_file():
            shutil.copy(path, copy)
        elif any(path.rglob("*.py")):
            shutil.copytree(path, copy / path.name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    files = [*copy.glob("*.py"), copy / "py.typed", *(path for path in copy.glob("*/**/*") if path.is_file())]
    expected = {f"twingym/{path.relative_to(copy).as_posix()}".removeprefix("twingym/plugins/") for path in files}

    command = [sys.executable, "-P", "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, copy]
    built = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert built.returncode == 0, built.stdout + built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert "twingym/reports/templates/report.html" in expected


def versions(lines, operator):
    """By package, the version that follows the operator in its requirement."""
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    return {
        canonicalize_name(item.name): next(
            Version(part.version) for part in item.specifier if part.operator == operator
        )
        for item in requirements
    }


def test_the_lowest_pins_are_the_lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    bounds = versions(project["dependencies"], ">=")
    pins = versions((ROOT / ".ci/pins/lowest.txt").read_text(encoding="utf-8").splitlines(), "==")
    assert {name: pins.get(name) for name in bounds} == bounds
