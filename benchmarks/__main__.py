"""Run the benchmarks, each peer side by side with mklopt: python -m benchmarks [SUITE[:PART] ...]."""

import argparse
import importlib
import os
import pkgutil
import platform
from pathlib import Path


def main() -> None:
    suites = [
        m.name
        for m in pkgutil.iter_modules([str(Path(__file__).parent)])
        if m.name not in ("__main__", "harness", "support")
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=suites, help=f"any of {', '.join(suites)}; by default all")
    parser.add_argument("--threads", default="1", help="threads for mklopt and its peers alike")
    options = parser.parse_args()
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = options.threads
    print(f"{platform.platform()}, Python {platform.python_version()}, {options.threads} thread(s)")
    for request in options.suites:
        suite, _, part = request.partition(":")
        if suite not in suites:
            parser.error(f"there is no suite {suite!r}")
        parts = importlib.import_module(f"benchmarks.{suite}").PARTS
        if part and part not in parts:
            parser.error(f"the parts of {suite} are {', '.join(parts)}")
        for name in [part] if part else parts:
            parts[name]()


if __name__ == "__main__":
    main()
