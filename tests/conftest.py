import os

# Tests run side by side, a core each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=15, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
