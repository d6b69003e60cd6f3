"""The package as a whole: its stubs, and what it imports."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_stubs_match_the_module():
    subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "echosift._native"], check=True, cwd=ROOT
    )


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
