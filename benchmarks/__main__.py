"""python -m benchmarks [NAME ...]: the speed benchmarks, by default all of them."""

import sys
from importlib import import_module

NAMES = (
    "features",
    "dagip_speed",
    "nmf_speed",
    "copy_number_speed",
    "monitoring",
    "counting",
    "validation",
    "reading",
    "scaling",
    "own_code",
    "variants",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from {', '.join(NAMES)}.")
    for name in sys.argv[1:] or NAMES:
        import_module(f"benchmarks.{name}").main()
