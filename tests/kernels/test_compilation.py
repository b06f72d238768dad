"""When kernels are interpreted, compiled and loaded from the disk cache, in new processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import purecart as pc

PACKAGE_DIRECTORY = Path(pc.__file__).parent
FIT_IRIS = """
import purecart as pc
print(pc.fingerprint(pc.fit(pc.c45(), pc.dataset(pc.datasets.iris(), "class"))))
"""
# One small kernel stands for all, so that these tests compile for a second and not for twenty.
HASH_ROWS = """
import numpy as np, purecart as pc
from purecart.data.hashing import compute_row_hashes
from purecart.kernels import hashing, tiering
from numba.extending import is_jitted
def hash_rows(row_count):
    return compute_row_hashes(pc.dataset({"x": np.arange(row_count)}, np.zeros(row_count)))[0]
def count(statistic):
    return sum(getattr(k.stats, statistic).total() for k in vars(hashing).values() if is_jitted(k))
"""
COMPILE = HASH_ROWS + "print(hash_rows(100_000), count('cache_hits'), count('cache_misses'))\n"

pytestmark = pytest.mark.skipif(
    os.environ.get("NUMBA_DISABLE_JIT") == "1", reason="nothing is compiled"
)


def start_python(code, cache_directory, source_directory=PACKAGE_DIRECTORY.parent, **variables):
    variables |= {"NUMBA_CACHE_DIR": str(cache_directory), "PYTHONPATH": str(source_directory)}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def read_output(process):
    output, _ = process.communicate()
    assert process.returncode == 0, output
    return output.split()


def run_python(*arguments, **variables):
    return read_output(start_python(*arguments, **variables))


def list_cache_files(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*.nb?")}


@pytest.fixture
def package_copy(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "source" / "purecart", ignore=ignored)


def test_textbook_fit_with_empty_cache_compiles_nothing(tmp_path):
    expected = pc.fingerprint(pc.fit(pc.c45(), pc.dataset(pc.datasets.iris(), "class")))
    assert run_python(FIT_IRIS, tmp_path) == [expected]
    assert not list_cache_files(tmp_path)


def test_accumulated_interpreted_time_starts_compilation(tmp_path):
    code = f"""{HASH_ROWS}
print(hash_rows(10), count("cache_misses"))
tiering.MAX_INTERPRETED_SECONDS = 0
print(hash_rows(10), count("cache_misses"))
"""
    interpreted, misses_before, compiled, misses_after = run_python(code, tmp_path)
    assert (interpreted, misses_before, misses_after) == (compiled, "0", "1")


def test_compilation_is_announced_once_in_a_notebook(tmp_path):
    code = "import sys; sys.modules['ipykernel'] = sys\n" + COMPILE
    assert run_python(code, tmp_path).count("compiling") == 1
    assert "compiling" not in run_python(code, tmp_path)


def test_concurrent_compilation_leaves_a_cache_that_small_work_loads(tmp_path):
    first, second = map(read_output, [start_python(COMPILE, tmp_path) for _ in range(2)])
    assert first[0] == second[0]
    cache_files = list_cache_files(tmp_path)
    code = (
        COMPILE.replace("100_000", "10") + "import sys; print('numba.np.arraymath' in sys.modules)"
    )
    assert run_python(code, tmp_path) == [first[0], "1", "0", "False"]
    assert list_cache_files(tmp_path) == cache_files


def test_cache_is_keyed_on_the_content_of_imported_source(tmp_path, package_copy):
    arguments = COMPILE, tmp_path / "cache", package_copy.parent
    assert run_python(*arguments)[1:] == ["0", "1"]
    for path in package_copy.rglob("*.py"):
        path.touch()
    assert run_python(*arguments)[1:] == ["1", "0"]
    with (package_copy / "kernels" / "lowering.py").open("a") as source:
        source.write("# edited\n")
    assert run_python(*arguments)[1:] == ["0", "1"]


def test_compile_from_a_zip_archive(tmp_path, package_copy):
    archive = shutil.make_archive(tmp_path / "package", "zip", package_copy.parent)
    code = COMPILE + "print(pc.__file__)"
    *_, misses, path = run_python(code, tmp_path / "cache", archive, XDG_CACHE_HOME=str(tmp_path))
    assert misses == "1"
    assert path.startswith(archive)


def test_compile_without_writable_cache_directory(tmp_path, package_copy):
    # A file at the path of each directory stops even root from writing there.
    blocked = tmp_path / "home"
    blocked.touch()
    for path in package_copy.rglob("__init__.py"):
        path.with_name("__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocked))
    assert run_python(COMPILE, blocked, package_copy.parent, **homes)[1:] == ["0", "1"]
    assert not list_cache_files(tmp_path)
