"""The machine under test: its cores, its scratch folder, and echosift's programs on it."""

import contextlib
import functools
import importlib.metadata
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_SCRATCH = tempfile.TemporaryDirectory(prefix="echosift-speed-")
SCRATCH = Path(_SCRATCH.name)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Keeps this thread, and all that it starts, on one core: XLA ignores thread limits."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@functools.cache
def program(name: str) -> str:
    """Builds the programs for release, and returns the path of one."""
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics", "--quiet"]
    # The whole workspace has the wheel's features, so that nothing is compiled twice.
    built = subprocess.check_output([*command, "--workspace", "--bins"], cwd=ROOT, text=True)
    paths = (json.loads(line).get("executable") for line in built.splitlines())
    return str(next(path for path in paths if path and Path(path).stem == name))


def echosift(*arguments: object, threads: int | None = None) -> str:
    """Runs the command line, and returns its standard output."""
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads or 1)}
    command = [program("echosift"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=SCRATCH, env=environment)
    if done.returncode:
        raise RuntimeError(f"echosift {arguments[0]} failed: {done.stderr.strip()}")
    return done.stdout


def description() -> str:
    """The processor, and the versions of all that is timed."""
    processor = platform.processor() or platform.machine()
    if sys.platform == "linux":
        fields = re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        cpu = dict(fields)
        if "model name" in cpu:
            processor = f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']})"
    rust = subprocess.check_output(["rustc", "-V"], text=True).split()[1]
    names = re.findall(r"(.+)==", Path(__file__).with_name("requirements.txt").read_text())
    peers = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)
    return (
        f"{processor}, {os.cpu_count()} cores, {platform.system()}. "
        f"Rust {rust}, Python {platform.python_version()}, {peers}."
    )
