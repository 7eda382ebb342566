"""Times the Python peers of the given rows, and prints one marked JSON line for each."""

import argparse
import importlib
import json
import statistics
import time
import traceback
from pathlib import Path

from peer import PEERS, Job

MARK = "@benchmark "
# A job that takes longer has only three samples.
SLOW_SECONDS = 1
LEAST_SAMPLES = 5


def send(kind: str, content: object) -> None:
    print(MARK + json.dumps({kind: content}), flush=True)


def time_once(job: Job) -> float:
    """Seconds per operation. Freeing the last result is not timed, as for the Rust contenders."""
    start = time.perf_counter()
    for _ in range(job.operations):
        _result = job.work()
    job.synchronize()
    return (time.perf_counter() - start) / job.operations


def median_seconds(job: Job, budget: float) -> float:
    result = job.work()
    job.synchronize()
    job.check(result)
    del result
    if (first := time_once(job)) > SLOW_SECONDS:
        return statistics.median([first, time_once(job), time_once(job)])
    time_once(job)
    samples: list[float] = []
    deadline = time.perf_counter() + budget
    while len(samples) < LEAST_SAMPLES or time.perf_counter() < deadline:
        samples.append(time_once(job))
    return statistics.median(samples)


def seconds_of(job: Job | float, budget: float) -> float:
    return median_seconds(job, budget) if isinstance(job, Job) else job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", help="gpu or cpu")
    parser.add_argument("rows", nargs="*", help="row ids (default: all that have a peer)")
    parser.add_argument("--skip", default="", help="peers to leave out, separated by commas")
    parser.add_argument("--time", type=int, default=300, help="milliseconds for each peer")
    arguments = parser.parse_args()

    for file in sorted(Path(__file__).parent.glob(f"{arguments.suite}_*.py")):
        importlib.import_module(file.stem)
    skipped = set(arguments.skip.split(","))
    for row in arguments.rows or list(PEERS):
        for key, setup in PEERS.get(row, {}).items():
            if {key, key.split("_")[0]} & skipped:
                continue
            send("started", row)
            try:
                seconds = seconds_of(setup(), arguments.time / 1000)
                send("row", {"id": row, "seconds": {key: seconds}})
            except Exception as error:  # noqa: BLE001 - one peer's failure must not stop the rest
                traceback.print_exc()
                send("row", {"id": row, "errors": [f"{key}: {type(error).__name__}: {error}"]})


if __name__ == "__main__":
    main()
