"""Time each feature as users call it, beside the peer that they would otherwise use, with peak memory."""

import argparse
import pkgutil

from benchmarks.harness import running
from benchmarks.matches import MATCHES
from benchmarks.shapes import SHAPES

SECTIONS = {
    "fits": "training:bare_fits",
    "jobs": "training:default_jobs",
    "large": "large:large_tables",
    "streaming": "large:streaming",
    "splits": "splits:splits",
    "shapes": "training:other_shapes",
    "scaling": "training:scaling",
    "formats": "formats:uploads",
    "upload": "upload:large_upload",
    "features": "features:features",
    "search": "search:search",
    "throughput": "serving:throughput",
    "latency": "serving:latency",
    "lists": "lists:lists",
    "startup": "startup:startup",
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"all of these by default: {', '.join(SECTIONS)}")
    parser.add_argument("--methods", nargs="+", choices=MATCHES, metavar="NAME", help="only these methods")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES)[1:])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--columns", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patience", type=float, default=60, help="stop a peer after this, or twice our seconds")
    parser.add_argument("--peer-python", help="an interpreter with imbalanced-ensemble and scikit-learn-intelex")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is called {unknown.pop()}")
    for section in options.sections or SECTIONS:
        measure = pkgutil.resolve_name(f"benchmarks.{SECTIONS[section]}")  # late, since some need more libraries
        with running() as server:
            measure(server, options)


if __name__ == "__main__":
    main()
