"""What must not be in the files that are made to be sent."""

import os

from plinkmdr.jobs.options import FLAGS
from plinkmdr.reports.schema import Results


def without_folders(results: Results) -> Results:
    """With only the files' own names, as the file is made to be sent."""
    options, log = dict(results["options"]), results["log"]
    for name in (name for name, flag in FLAGS.items() if flag.value.suffixes or name == "out"):
        if isinstance(given := options.get(name), str | list | tuple):
            paths = [given] if isinstance(given, str) else list(map(str, given))
            for path in paths:
                log = [line.replace(f" {path}", f" {os.path.basename(path)}") for line in log]
            names = list(map(os.path.basename, paths))
            options[name] = names[0] if isinstance(given, str) else names
    return results | {"options": options, "log": log}
