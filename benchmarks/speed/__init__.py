"""Times echosift beside its fastest peers. See docs/performance.md."""

import os

# The libraries size their thread pools as they load, so this comes before all of them.
for _pool in ("MKL", "NUMBA", "OMP", "OPENBLAS", "RAYON"):
    os.environ[f"{_pool}_NUM_THREADS"] = "1"
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
