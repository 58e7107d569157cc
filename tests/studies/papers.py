"""Rerun the two papers that describe MDR, and the 70-model study of unbalanced data.

    python -m tests.studies.papers --models FILE --out FOLDER

Each study's records go to FOLDER/NAME.json and its tables to FOLDER/NAME.md. The exit status is 1 if a pass
mark is missed; the marks are set for the default size.
"""

import argparse
import json
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from plinkmdr.base.files import write_texts
from plinkmdr.jobs.log import quiet
from tests.studies.published import case_series, imbalance, permutation_strategies

STUDIES = {
    "case_series": case_series,
    "permutation_strategies": permutation_strategies,
    "imbalance": imbalance,
}


def timed(run, task):
    start = time.process_time()
    with quiet():
        record = run(task)
    return record, time.process_time() - start


def measure(name, args):
    study = STUDIES[name]
    sizes = (args.models, args.datasets) if study is imbalance else (args.datasets, args.mperm)
    tasks, work, start = study.tasks(*sizes), partial(timed, study.run), time.perf_counter()
    if args.processes == 1:
        done = list(map(work, tasks))
    else:
        with ProcessPoolExecutor(args.processes, initializer=threadpool_limits, initargs=(1,)) as pool:
            done = list(pool.map(work, tasks))
    records, seconds = zip(*done, strict=True)
    wall = time.perf_counter() - start
    return {"cpu_s": sum(seconds), "wall_s": wall, "processes": args.processes, "records": records}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", type=Path, help="the 70 models; without them that study is left out")
    parser.add_argument("--out", type=Path, default=Path("build/papers"), help="[build/papers]")
    parser.add_argument("--datasets", type=int, default=100, help="data sets for each model [100]")
    parser.add_argument("--mperm", type=int, default=1000, help="replicates of each data set [1000]")
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=STUDIES, help="studies to run [all]")
    parser.add_argument("--processes", type=int, default=os.cpu_count(), help="[all cores]")
    parser.add_argument("--redraw", action="store_true", help="make the tables from the saved records")
    args = parser.parse_args(argv)
    if args.mperm < 19 or args.datasets < 1:
        parser.error("a study needs a data set, and 19 replicates for P to reach 0.05")
    if args.models and not args.models.is_file():
        parser.error(f"there is no file {args.models}")
    args.out.mkdir(parents=True, exist_ok=True)

    passed = True
    for name in args.only:
        saved = args.out / f"{name}.json"
        if not saved.exists() if args.redraw else name == "imbalance" and not args.models:
            print(f"{name}: left out, for want of {saved if args.redraw else '--models'}")
            continue
        if not args.redraw:
            write_texts({str(saved): json.dumps(measure(name, args))})
        run = json.loads(saved.read_text())
        tables, marks = STUDIES[name].report(run["records"])
        write_texts({str(saved.with_suffix(".md")): "\n".join(tables)})
        print(
            f"{name}: {run['cpu_s']:.0f} s of CPU, {run['wall_s']:.0f} s of wall time in {run['processes']} "
            f"processes; tables in {saved.with_suffix('.md')}"
        )
        for mark, met in marks.items():
            print(f"  {'pass' if met else 'MISS'}  {mark}", flush=True)
        passed &= all(marks.values())
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
