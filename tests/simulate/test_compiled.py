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


def test_two_kinds_of_processor_share_no_file_of_a_cache(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from breeding_sim.compiled import kernel\n@kernel\ndef twice(x): return 2 * x\n"
    )
    code = f"""
import sys
sys.path.append({str(tmp_path)!r})
from mine import twice
print(twice(2), len(twice.stats.cache_hits))
"""

    def files():
        return {file: file.read_bytes() for file in (tmp_path / "cache").rglob("*.nb?")}

    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert python(code, **cache) == "4 0\n"
    of_host = files()
    assert python(code, **cache, NUMBA_CPU_NAME="generic") == "4 0\n"
    assert len(files()) == 2 * len(of_host)
    assert of_host.items() <= files().items()
    assert python(code, **cache) == "4 1\n"


def test_a_programme_compiles_nothing_after_warming_up():
    code = """
import numpy as np
from simulate import small
from breeding_sim.data import pedigree as of_datasets
from breeding_sim.simulate import genotypes, individuals, meiosis, pedigree, selfing, statistics
from breeding_sim.simulate import wheat

def signatures():
    modules = (genotypes, individuals, meiosis, of_datasets, pedigree, selfing, statistics)
    return sum(len(getattr(value, "signatures", ())) for module in modules for value in vars(module).values())

wheat.warm_up()
before, rng = signatures(), np.random.default_rng(1)
wheat.run_programme(small.programme(), small.random_bank(rng), rng)
wheat.run_programme(small.scheme_settings(small.LINES), small.random_bank(rng), rng)
print(before > 0, signatures() - before)
"""
    assert python(code, PYTHONPATH=str(Path(__file__).parents[1])) == "True 0\n"
