"""`make simulate`: runs seeds until one fails."""

import argparse
import gc
import logging
import multiprocessing
import os
import sys
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from random import Random

from tests.simulation.plan import draw_plan
from tests.simulation.simulation import simulate


def attempt(seed):
    """Its report or its traceback, and the processor's time that it took."""
    began_s = time.process_time()
    try:
        outcome = simulate(seed)
    except Exception:
        outcome = traceback.format_exc()
    gc.collect()
    return outcome, time.process_time() - began_s


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=10_000, help="how many to run")
    parser.add_argument("--processes", type=int, default=os.cpu_count(), help="one for each core by default")
    parser.add_argument("--keep-going", action="store_true", help="list every seed that fails")
    parser.add_argument("--verbose", action="store_true", help="show the hosts' log, and each seed's fingerprint")
    options = parser.parse_args()
    if options.verbose:
        logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    # Once for each seed is enough, and no collection need walk through the modules.
    gc.freeze()
    gc.disable()
    seeds, seen, failed, cpu_s = range(options.first, options.first + options.seeds), Counter(), [], 0
    with ExitStack() as running:
        if options.verbose or options.processes == 1:
            outcomes = map(attempt, seeds)
        else:
            pool = running.enter_context(multiprocessing.get_context("fork").Pool(options.processes))
            outcomes = pool.imap(attempt, seeds, chunksize=10)
        for done, (seed, (outcome, took_s)) in enumerate(zip(seeds, outcomes, strict=True), 1):
            cpu_s += took_s
            if isinstance(outcome, str):
                failed.append(seed)
                repeat = f'make simulate ARGS="--first {seed} --seeds 1 --verbose"'
                print(f"{outcome}\n{draw_plan(Random(seed))}\n\nSeed {seed} failed. To repeat it: {repeat}", flush=True)
                if not options.keep_going:
                    sys.exit(1)
                continue
            seen += outcome.seen
            if options.verbose:
                print(f"seed {seed}: {outcome.fingerprint}")
            elif done % 1_000 == 0:
                print(f"{done:,} seeds, {len(failed)} failed", flush=True)
    for what, times in sorted(seen.items()):
        print(f"{times:>12,}  {what}")
    print(f"{len(seeds) - len(failed):,} seeds clean, from {options.first}, in {cpu_s:.0f} s of CPU")
    sys.exit(f"These failed: {failed}" if failed else 0)


main()
