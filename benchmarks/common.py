"""What the benchmark scripts share: the data folder argument, and a timer."""

import argparse
import sys
import time
from pathlib import Path
from statistics import median


def arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Add the DATA argument and parse. DATA/bench (cases, peers and the textbook code) becomes importable."""
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder that holds bench/ and data/")
    args = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(args.data / "bench"))
    return args


def timed(run, *args, repeats: int = 1, **keywords):
    """The result of a call, and its median wall-clock time in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = run(*args, **keywords)
        seconds.append(time.perf_counter() - start)
    return result, median(seconds)
