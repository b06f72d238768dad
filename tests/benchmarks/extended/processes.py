"""Extended rows that need a fresh process: compilation, peak memory and interrupt latency."""

from functools import partial

from tests.benchmarks import subprocesses, tables, trials
from tests.benchmarks.rows import Trial, add_row
from tests.benchmarks.tables import scale_row_count

# The first fit of each script is large enough to load the compiled kernels.
COMPILE_IMPURITY = """
import time, purecart as pc
data = pc.dataset(x, y)
pc.grow(pc.cart(), data)
start_time = time.perf_counter()
pc.grow(pc.cart(pc.from_impurity(lambda proportions: 1 - (proportions**3).sum()), 1), data)
print(time.perf_counter() - start_time)
"""
INTERRUPT_LATENCY = """
import signal, time, purecart as pc
pc.fit(pc.c45(), pc.dataset(x[:50_000], y[:50_000]))
handler_times = [time.perf_counter()]
signal.signal(signal.SIGALRM, lambda *_: handler_times.append(time.perf_counter()))
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
pc.fit(pc.c45(), pc.dataset(x, y)).root
signal.setitimer(signal.ITIMER_REAL, 0)
print(np.diff([*handler_times, time.perf_counter()]).max())
"""


def make_script_trial(source, row_count, scale):
    x, y = tables.make_continuous(scale_row_count(row_count, scale))
    return Trial(subprocesses.make_output_reader(source, x, y))


def make_memory_trial(scale):
    x, y = tables.make_continuous(scale_row_count(1_000_000, scale))
    expression = "pc.grow(pc.cart(), pc.dataset(x, y))"
    return Trial(subprocesses.make_memory_meter("import purecart as pc", expression, x, y))


GROUP = "A new process"
for recipe_name in "id3", "c45":
    make_trial = partial(trials.make_iris_startup_trial, recipe_name, empty_cache=True)
    add_row(GROUP, f"fit({recipe_name}()), iris, empty numba cache", make_trial, {"sklearn": 0.5})
make_trial = partial(make_script_trial, COMPILE_IMPURITY, 2000)
add_row(GROUP, "compiling a custom impurity", make_trial, limit=2)
add_row(GROUP, "peak memory, 1,000,000 x 20, fully grown", make_memory_trial, unit="MB", limit=480)
make_trial = partial(make_script_trial, INTERRUPT_LATENCY, 2_000_000)
add_row(GROUP, "Ctrl-C latency in fit(c45()), 2,000,000 x 20", make_trial, limit=1)
