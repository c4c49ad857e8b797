import os
import subprocess
import sys
from pathlib import Path


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, check=True, capture_output=True, text=True
    ).stdout


def test_settings_import_nothing_heavy():
    code = (
        "import sys, breeding_sim.simulate.settings; print({'numba', 'numpy', 'pandas'} & set(sys.modules))"
    )
    assert python(code) == "set()\n"


def test_kernels_work_where_no_cache_folder_is_writable(tmp_path):
    (tmp_path / "file").touch()
    code = """
import numpy as np
from breeding_sim.simulate.genotypes import sum_where
print(sum_where(np.array([[1, 3]], np.uint64), np.array([1.0, 2.0]))[:3], sum_where.stats.cache_path)
"""
    only_this_folder = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file/cache"),
    }
    assert python(code, **only_this_folder) == "[3. 2. 0.] None\n"


def test_a_programme_compiles_nothing_after_warming_up():
    code = """
import numpy as np
from simulate import plain
from breeding_sim.simulate import genotypes, individuals, meiosis, pedigree, selfing, statistics
from breeding_sim.simulate import warm_up, wheat

def signatures():
    modules = (genotypes, individuals, meiosis, pedigree, selfing, statistics)
    return sum(len(getattr(value, "signatures", ())) for module in modules for value in vars(module).values())

warm_up.warm_up()
before, rng = signatures(), np.random.default_rng(1)
wheat.run_programme(plain.small_programme(), plain.random_bank(rng), rng)
wheat.run_programme(plain.scheme_settings(plain.LINES), plain.random_bank(rng), rng)
print(before > 0, signatures() - before)
"""
    assert python(code, PYTHONPATH=str(Path(__file__).parents[1])) == "True 0\n"
