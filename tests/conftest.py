"""Settings shared by every test."""

from hypothesis import HealthCheck, settings

from purecart.kernels.tiering import start_compiling

# Which tests are interpreted must not depend on timing. NUMBA_DISABLE_JIT=1 interprets them all.
start_compiling()

# No deadline, because the first example of a law may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
