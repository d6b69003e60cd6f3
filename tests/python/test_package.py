"""The package as a whole: its stubs, its examples and what it imports."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_stubs_match_the_module():
    subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "echosift._native"], check=True, cwd=ROOT
    )


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("find_calls", "recall 1.00"),
        ("train_recognizer", "unheard vessels"),
        ("detect_on_array", "4 of 4 bearings"),
    ],
)
def test_examples(example, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / f"examples/{example}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out


def test_numpy_is_the_only_import():
    code = """
import sys
before = set(sys.modules)
import echosift
assert "numpy" not in sys.modules
from echosift import *
added = {name.partition(".")[0] for name in set(sys.modules) - before}
assert added - set(sys.stdlib_module_names) == {"echosift", "numpy"}, added
"""
    subprocess.run([sys.executable, "-c", code], check=True)
