"""Measurements that need a fresh process: start-up time and peak memory.

Each takes Python source that uses the arrays `x` and `y`.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import purecart
from tests.benchmarks.rows import SelfMeasured

PACKAGE_DIRECTORY = Path(purecart.__file__).parent
LOAD_TABLE = "import sys, numpy as np; x, y = np.load(sys.argv[1]), np.load(sys.argv[2])\n"
# Writing 5 to clear_refs resets VmHWM, the peak resident size (Linux only). The first call is
# large enough to load compiled kernels, whose memory is then not counted.
PEAK_MEMORY = """
import re
from pathlib import Path
{imports}
def read_megabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(field + r":\\s*(\\d+)", status)[1]) * 1024 / 1e6
def fit(x, y):
    return {expression}
warm_up_count = max(len(x) // 20, 5000)
fit(x[:warm_up_count], y[:warm_up_count])
Path("/proc/self/clear_refs").write_text("5")
initial_megabytes = read_megabytes("VmRSS")
fit(x, y)
print(read_megabytes("VmHWM") - initial_megabytes)
"""


def run_script(source, x, y, empty_cache=False):
    """Run `source` on the imported checkout of purecart, and return its seconds and its stdout."""
    # pip compiles the baselines' bytecode; a checkout has none under PYTHONDONTWRITEBYTECODE.
    compileall.compile_dir(PACKAGE_DIRECTORY, quiet=1)
    environment = os.environ | {"PYTHONPATH": str(PACKAGE_DIRECTORY.parent)}
    with tempfile.TemporaryDirectory() as directory:
        paths = Path(directory, "x.npy"), Path(directory, "y.npy")
        for path, array in zip(paths, (x, y), strict=True):
            np.save(path, array)
        if empty_cache:
            environment["NUMBA_CACHE_DIR"] = str(Path(directory, "cache"))
        # -P keeps the working directory, which may be another checkout, off sys.path.
        command = [sys.executable, "-P", "-c", LOAD_TABLE + source, *paths]
        start_time = time.perf_counter()
        stdout = subprocess.check_output(command, env=environment)
        return time.perf_counter() - start_time, stdout


def make_process_timer(source, x, y, empty_cache=False):
    """Measure the wall time of a whole process."""
    return SelfMeasured(lambda: run_script(source, x, y, empty_cache)[0])


def make_output_reader(source, x, y):
    """Measure the number that a process prints."""
    return SelfMeasured(lambda: float(run_script(source, x, y)[1]))


def make_memory_meter(imports, expression, x, y):
    """Measure by how many megabytes `expression` raises the resident size, at its peak."""
    return make_output_reader(PEAK_MEMORY.format(imports=imports, expression=expression), x, y)
