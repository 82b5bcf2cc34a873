"""What is installed, and what the clone's own scripts need."""

import importlib
import zipfile

import pytest
import yaml
from conftest import ROOT
from hatchling.builders.wheel import WheelBuilder

from benchmarks import harness
from distperm.version import VERSION
from validation.public import public_data


def test_the_wheel_holds_the_package_and_nothing_else(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    info = f"distperm-{VERSION}.dist-info/"
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        assert "distperm = distperm.cli.main:main" in archive.read(f"{info}entry_points.txt").decode()
    sources = [*ROOT.glob("distperm/**/*.py"), *ROOT.glob("distperm/report/templates/*"), ROOT / "distperm/py.typed"]
    assert {name for name in names if not name.startswith(info)} == {str(path.relative_to(ROOT)) for path in sources}
    assert {"distperm/report/templates/page.html", f"{info}licenses/LICENSE"} <= names


def test_the_citation_and_the_changelog_are_of_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == VERSION
    assert f"\n## {VERSION}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize("folder", ["benchmarks", "validation"])
def test_every_script_can_be_imported(folder):
    for path in (ROOT / folder).glob("*.py"):
        importlib.import_module(f"{folder}.{path.stem}")


def test_a_part_whose_data_or_program_is_absent_is_skipped_aloud(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DISTPERM_PUBLIC_DATA", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert public_data("a study") is None
    assert harness.r_seconds("absent", "", "1", tmp_path) == pytest.approx(float("nan"), nan_ok=True)
    first, second = capsys.readouterr().out.splitlines()
    assert first.startswith("Skipped a study:")
    assert second.startswith("Skipped the comparison with absent:")
    (tmp_path / "data").mkdir()
    assert public_data("a study") == tmp_path / "data"
