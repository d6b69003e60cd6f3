"""hmmlearn's own tests, from its installed package, with echosift.hmm in its place.

``python tests/python/test_hmmlearn_suite.py`` runs them by themselves, and shows each failure.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

# Those of the five classes, and then that of the base class and the monitor.
FILES = ["categorical_hmm", "gaussian_hmm", "gmm_hmm", "gmm_hmm_new", "gmm_hmm_multisequence"]
FILES += ["multinomial_hmm", "poisson_hmm", "base"]
# docs/hmm.md gives the reason for each.
FAILING = [
    r"test_gmm_hmm\..*\.test_(score_samples_and_decode|sample|fit\[.*)",
    r"test_gaussian_hmm\..*\.test_underflow_from_scaling\[scaling\]",
    r"test_base\.TestBaseConsistentWithGMM\.test_score_samples",
]


def test_all_pass_but_those_that_the_manual_explains(tmp_path):
    command = [sys.executable, __file__, f"--junitxml={tmp_path / 'results.xml'}"]
    output = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout
    cases = ElementTree.parse(tmp_path / "results.xml").iter("testcase")
    passed = {f"{case.get('classname')}.{case.get('name')}": len(case) == 0 for case in cases}
    explained = re.compile(rf"(.*\.)?({'|'.join(FAILING)})")
    assert passed == {name: not explained.fullmatch(name) for name in passed}, output
    of_the_five = [result for name, result in passed.items() if "test_base" not in name]
    assert len(of_the_five) > 200 and sum(of_the_five) >= 0.9 * len(of_the_five)


if __name__ == "__main__":
    import hmmlearn.base

    from echosift import hmm

    sys.modules["hmmlearn.hmm"] = hmmlearn.hmm = hmm
    hmmlearn.base.BaseHMM, hmmlearn.base.ConvergenceMonitor = hmm.BaseHMM, hmm.ConvergenceMonitor
    os.environ.setdefault("HMMLEARN_SEED", "0")
    folder = Path(hmmlearn.__file__).with_name("tests")
    options = [
        "-q",
        "-p",
        "no:cacheprovider",
        "-c",
        os.devnull,
        f"--rootdir={folder}",
        "--runxfail",
    ]
    # These call hmmlearn's private C++ module and nothing else.
    options += ["-k", "not (TestBaseAgainstWikipedia and test_do_)", *sys.argv[1:]]
    sys.exit(pytest.main([*options, *(str(folder / f"test_{name}.py") for name in FILES)]))
