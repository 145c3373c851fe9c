"""Plants faults in every family of kernels, and fails if the verifier proves a wrong one."""

import argparse
import json
import os
import resource
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from limbsmith.pipeline.mutation import summary
from limbsmith.pipeline.mutation.campaign import Result, mutate
from limbsmith.pipeline.mutation.subjects import Subject, all_subjects
from limbsmith.targets.errors import CheckFailedError, MissingToolError

_LEAST_MUTANTS = 5000


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m limbsmith.pipeline.mutation", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="processes (default: one for each core)")
    parser.add_argument("--only", metavar="TEXT", default="", help="only subjects whose 'ISA, family, name' has this")
    parser.add_argument("-o", "--output", type=Path, help="write the counts here as JSON")
    options = parser.parse_args(words)
    subjects = [subject for subject in all_subjects() if options.only in str(subject)]
    if not subjects:
        parser.error(f"no subject has {options.only!r} in its name")
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    if options.output and not options.output.parent.is_dir():
        parser.error(f"the folder {options.output.parent} does not exist")
    try:
        results, failures = _run(subjects, options.seed, options.jobs)
    except MissingToolError as error:
        print(error, file=sys.stderr)
        return 1
    failures += summary.failures(results)
    if not options.only and len(results) < _LEAST_MUTANTS:
        failures.append(f"Only {len(results)} mutants assembled, and a full run needs {_LEAST_MUTANTS}.")
    if options.output:
        document = summary.document(results, failures, options.seed, sum(os.times()[:4]))
        options.output.write_text(json.dumps(document, indent=1) + "\n")
    print(summary.table(results))
    for failure in failures:
        print(failure, file=sys.stderr)
    return int(bool(failures))


def _run(subjects: Sequence[Subject], seed: int, jobs: int) -> tuple[list[Result], list[str]]:
    """The results, and what went wrong with any subject that gave none."""
    results: list[Result] = []
    failures = []
    pool = ProcessPoolExecutor(jobs, initializer=_forbid_core_dumps)
    try:
        tasks = [pool.submit(mutate, subject, subject.mutants, seed) for subject in subjects]
        for position, task in enumerate(tasks, 1):
            try:
                results += task.result()
            except CheckFailedError as error:
                failures.append(str(error))
            if position == len(subjects) or subjects[position].isa != subjects[position - 1].isa:
                print(f"{subjects[position - 1].isa} done: {len(results)} mutants so far", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)
    return results, failures


def _forbid_core_dumps() -> None:
    """Hundreds of mutants crash their emulator."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    sys.exit(main())
