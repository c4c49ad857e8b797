"""The benchmarks are too slow to run here, but they must not fall behind the package's names."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def test_every_benchmark_imports():
    scripts = sorted(BENCHMARKS.glob("*.py"))
    assert scripts
    program = "import runpy, sys\nfor script in sys.argv[1:]: runpy.run_path(script)"
    subprocess.run([sys.executable, "-c", program, *scripts], cwd=BENCHMARKS, check=True)
