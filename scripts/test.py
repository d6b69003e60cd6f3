"""Runs every test, in Rust and in Python: ``python scripts/test.py [--lint]``.

It keeps its own environment in .venv. The browser tests need Chromium on the PATH, and
the lints need npm.
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

LINTS = [
    "cargo fmt --all --check",
    "cargo clippy --workspace --all-targets --locked -- -D warnings",
    "python -m ruff format --check",
    "python -m ruff check",
    "python -m mypy",
    "npm ci --no-audit --no-fund --ignore-scripts",
    "npm run lint",
]
# The whole workspace has the features that maturin asks for, so the two share one build.
TESTS = [
    "cargo test --workspace --locked",
    "python -m maturin develop --locked",
    "python -m pytest",
]
# The instruction sets below the best. A processor that lacks one runs its own best again.
LOWER_LEVELS = ["sse2", "sse4.2", "avx2"] if platform.machine() in ("x86_64", "AMD64") else []
# The crates that have vector kernels.
KERNELS = ["echosift-simd", "echosift-signal", "echosift-learn", "echosift-hmm", "echosift"]


def run(line: str) -> None:
    print(f"$ {line}", flush=True)
    program, *arguments = line.split()
    path = str(PROGRAMS / program) if program == "python" else shutil.which(program) or program
    if status := subprocess.run([path, *arguments], cwd=ROOT).returncode:
        sys.exit(status)


def test_lower_levels() -> None:
    """Runs the built tests of the crates with kernels again, on each lower instruction set."""
    command = ["cargo", "test", "--workspace", "--locked", "--no-run", "--message-format=json"]
    for message in map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines()):
        crate = Path(message.get("manifest_path", "")).parent
        if crate.name in KERNELS and message.get("executable") and message["profile"]["test"]:
            for level in LOWER_LEVELS:
                print(f"$ {crate.name}, {message['target']['name']}, on {level}", flush=True)
                environment = os.environ | {"ECHOSIFT_SIMD": level}
                done = subprocess.run([message["executable"], "-q"], cwd=crate, env=environment)
                if done.returncode:
                    sys.exit(done.returncode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lint", action="store_true", help="check format, lints and types first")
    lint = parser.parse_args().lint

    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    os.environ["VIRTUAL_ENV"] = str(ENVIRONMENT)
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    run("python -m pip install --quiet --no-compile --requirement tests/requirements.txt")
    for line in [*(LINTS if lint else []), *TESTS]:
        run(line)
    test_lower_levels()


if __name__ == "__main__":
    main()
