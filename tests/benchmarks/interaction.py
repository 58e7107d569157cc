"""The cost of --interaction with covariates, beside the plain analysis of the same data.

    python -m tests.benchmarks.interaction

200 candidates, 10 covariates, 5,000 rows, pairs and 1,000 replicates, on one thread. Times are the least
CPU seconds of three runs in memory, from the design to the finished tables; compiling is left out.
"""

import sys
import time
from dataclasses import replace

import numpy as np

from plinkmdr.cohort.record import Cohort
from plinkmdr.jobs.options import Options
from tests.planned import analyse, build_design
from tests.studies.interaction import genotypes, status

HIGHEST_RATIO = 20


def seconds(job):
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def main():
    rng = np.random.default_rng(1)
    calls, covariates = genotypes(rng, 200, 5000, (0.05, 0.5)), rng.normal(size=(10, 5000))
    cohort = Cohort.from_arrays(calls, status(rng, 0.1 * calls.sum(0) + 0.2 * covariates.sum(0)))
    adjusted = replace(cohort, covariates={f"PC{i}": values for i, values in enumerate(covariates, 1)})
    options = Options(order=(2, 2), mperm=1000, threads=1, device="cpu")
    interaction = replace(options, interaction=True)

    plain = seconds(lambda: analyse(cohort, options))
    screen = seconds(lambda: analyse(adjusted, interaction))
    refits = seconds(lambda: build_design(adjusted, interaction).labellings.draw(0, 1001))
    print(f"Plain analysis        {plain:6.2f} s")
    print(f"--interaction --covar {screen:6.2f} s, of which the fit and refits take {refits:.2f} s")
    print(f"Ratio                 {screen / plain:6.1f}   (at most {HIGHEST_RATIO})")
    return int(screen > HIGHEST_RATIO * plain)


if __name__ == "__main__":
    sys.exit(main())
