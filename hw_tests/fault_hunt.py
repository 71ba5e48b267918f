"""Plays seeded episodes on the simulated clock, and counts what must never happen. See docs/faults.md.

python hw_tests/fault_hunt.py --faults 100000     # faults among an operator's work
python hw_tests/fault_hunt.py --hours 24          # healthy work, which must raise no alarm
python hw_tests/fault_hunt.py --faults 1 --seed 17    # replays that seed alone, and prints its last events
"""

import argparse
import itertools
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "shared/tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "edge/tests"))
from stateful.episode import play
from stateful.healthy import work
from stateful.setups import Setup

HEALTHY_S = 120  # each healthy episode's length

# What a long run must have done on each rig with each kind of drive.
EVERYWHERE = [f"command: {name}" for name in ("ENABLE", "ZERO", "HOME", "RESET", "JOG")]
EVERYWHERE += [f"done: {name}" for name in ("move", "set_frame", "deploy", "restart", "kill")]


def attempt(episode: Callable[..., object], seed: int) -> tuple[Counter[str], str]:
    """The episode's tally, and a line on its failure if it has one."""
    tally: Counter[str] = Counter(episodes=1)
    began, failure = time.process_time(), ""
    try:
        episode(seed, tally=tally)
    except Exception as error:
        tally["failures"] += 1
        where = getattr(error, "__notes__", [f"seed {seed}"])[-1]
        failure = f"{where.splitlines()[0]}\n    {type(error).__name__}: {' '.join(str(error).split())}"
    tally["CPU ms"] += round(1000 * (time.process_time() - began))
    return tally, failure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    amount = parser.add_mutually_exclusive_group(required=True)
    amount.add_argument("--faults", type=int)
    amount.add_argument("--hours", type=float)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.faults:
        episode, counted, wanted, unit, size = play, "faults", arguments.faults, "1,000 faults", 1000
    else:
        episode = partial(work, seconds=HEALTHY_S)
        counted, wanted, unit, size = "simulated s", 3600 * arguments.hours, "simulated hour", 3600
    if arguments.seed is not None:
        print(dict(episode(arguments.seed)))
        return 0

    total: Counter[str] = Counter()
    by_machine: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    seeds = itertools.count(arguments.first)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        # They are counted in order, so that any number of jobs gives the same seeds. None waits for a slow one.
        started = (pool.submit(attempt, episode, seed) for seed in seeds)
        ahead = deque(itertools.islice(started, 16 * arguments.jobs))
        while total[counted] < wanted and total["failures"] < 100:
            tally, failure = ahead.popleft().result()
            ahead.append(next(started))
            setup = Setup.of(arguments.first + total["episodes"])
            by_machine[setup.rig, setup.profile].update(tally)
            total.update(tally)
            if failure:
                print(failure, flush=True)
        pool.shutdown(cancel_futures=True)
    print(*(f"{count:>12,}  {name}" for name, count in sorted(total.items())), sep="\n")
    for (rig, profile), tally in sorted(by_machine.items()) if arguments.faults else ():
        if undone := [name.split()[1].lower() for name in EVERYWHERE if not tally[name]]:
            print(f"never done on {rig} with {profile} drives: {', '.join(undone)}")
    last, cost_s = (
        arguments.first + total["episodes"] - 1,
        total["CPU ms"] / 1000 * size / max(total[counted], 1),
    )
    print(f"{total['failures']} failures in seeds {arguments.first} to {last}; {cost_s:.1f} CPU-s per {unit}")
    return bool(total["failures"])


if __name__ == "__main__":
    sys.exit(main())
