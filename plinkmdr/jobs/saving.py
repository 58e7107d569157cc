"""Pieces on disk: a job array's results, and the progress of a long run. docs/scaling.md has the format."""

import hashlib
import io
import json
import logging
import os
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from plinkmdr import __version__
from plinkmdr.base import files
from plinkmdr.base.errors import InputError, WriteError
from plinkmdr.cohort.record import Cohort
from plinkmdr.design.record import Design, data_digest
from plinkmdr.engine.judge import Candidates
from plinkmdr.engine.leads import Leads
from plinkmdr.engine.pieces import Piece
from plinkmdr.engine.running import Search
from plinkmdr.jobs.options import FLAGS, Options
from plinkmdr.jobs.plan import Plan

logger = logging.getLogger(__name__)

FORMAT = "plinkmdr pieces"
FORMAT_VERSION = 3
SAVE_SECONDS = 55.0  # progress is saved at the end of the first piece after so long


@dataclass(frozen=True)
class Saved:
    fingerprint: str
    options: Options
    directory: str  # where the command ran
    pieces: list[Piece]  # none for several outcomes, which each have a file of their own

    @property
    def done(self) -> float:
        """The fraction of the run's work. It is exactly 1 if nothing is left."""
        if self.options.several_outcomes:
            return 1
        low, high = Plan(self.options).search.share
        labellings = sum(
            len(piece.labellings) * ((piece.share[1] - low) / (high - low)) for piece in self.pieces
        )
        return labellings / (1 + self.options.mperm)


def fingerprint(cohort: Cohort, design: Design, options: Options, calls: bytes | None = None) -> str:
    """SHA-256 of all that decides a search's result: not where its files lie, nor how it is run.

    `calls` stands for calls that are not held.
    """
    chosen = {
        name: getattr(options, name)
        for name, flag in FLAGS.items()
        if flag.group != "Running" and not flag.value.suffixes
    }
    groups = design.forced, design.factor_set, cohort.cluster, cohort.matched_set
    facts = [
        __version__,
        data_digest(cohort.factor_names, design, calls),
        chosen,
        [np.asarray(g).tolist() for g in groups],
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def outcomes_fingerprint(names: list[str]) -> str:
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()


def write(path: str, saved: Saved) -> None:
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "fingerprint": saved.fingerprint,
        "options": asdict(saved.options),
        "directory": saved.directory,
        "pieces": [
            {"labellings": [p.labellings.start, p.labellings.stop], "share": p.share, "orders": list(p.found)}
            for p in saved.pieces
        ],
    }
    with files.atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:

        def add(name: str, array: np.ndarray) -> None:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)

        archive.writestr("header.json", json.dumps(header, indent=1))
        for number, piece in enumerate(saved.pieces):
            add(f"{number}/weights", piece.weights)
            for order, found in piece.found.items():
                add(f"{number}/order{order}", np.column_stack([found.labelling, found.model]))
                add(f"{number}/highest{order}", piece.leads[order].highest)
                add(f"{number}/ranked{order}", piece.leads[order].ranked)


def read(path: str) -> Saved:
    """Raises an InputError whose message completes "The file is ..."."""
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read("header.json"))
            if (header["format"], header["format_version"]) != (FORMAT, FORMAT_VERSION):
                raise InputError(f"in format version {header['format_version']}, not {FORMAT_VERSION}")
            pieces = [_read_piece(archive, *entry) for entry in enumerate(header["pieces"])]
        if header["version"] != __version__:
            raise InputError(f"from plinkmdr {header['version']}, not {__version__}")
        options = Options(**header["options"])
        return Saved(header["fingerprint"], options, header["directory"], pieces)
    except PermissionError as error:
        raise InputError(f"unreadable ({error.strerror})") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        ValueError,
        RuntimeError,
    ) as error:
        raise InputError("damaged") from error


def _read_piece(archive: zipfile.ZipFile, number: int, entry: dict[str, Any]) -> Piece:
    def array(name: str) -> np.ndarray:  # read whole, so that its CRC is checked
        return np.load(io.BytesIO(archive.read(f"{number}/{name}.npy")), allow_pickle=False)

    tables = {order: array(f"order{order}") for order in entry["orders"]}
    found = {order: Candidates(table[:, 0], table[:, 1:]) for order, table in tables.items()}
    leads = {order: Leads(array(f"highest{order}"), array(f"ranked{order}")) for order in tables}
    return Piece(range(*entry["labellings"]), tuple(entry["share"]), array("weights"), found, leads)


class Checkpoint:
    """One run's progress file and, with --parallel, the piece file that it ends in."""

    def __init__(self, cohort: Cohort, design: Design, options: Options, calls: bytes | None = None) -> None:
        self.cohort, self.design, self.options, self.calls = cohort, design, options, calls
        self.path = options.progress_file

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.cohort, self.design, self.options, self.calls)

    def load(self) -> list[Piece]:
        """What an earlier run of the same analysis had screened."""
        if not os.path.exists(self.path):
            return []
        try:
            saved = read(self.path)
            if (saved.fingerprint, saved.options.parallel) != (self.fingerprint, self.options.parallel):
                raise InputError("from another analysis")
        except InputError as error:
            logger.info("Starting afresh: %s is %s.", self.path, error)
            return []
        logger.info("Resuming from %s, with %.0f%% done.", self.path, 100 * saved.done)
        return saved.pieces

    @contextmanager
    def saving(self, search: Search) -> Iterator[None]:
        """Save about once a minute, and when the block is stopped."""
        last = time.monotonic()

        def save_if_due() -> None:
            nonlocal last
            if time.monotonic() - last >= SAVE_SECONDS:
                self.save(search)
                last = time.monotonic()

        search.after_piece = save_if_due
        try:
            yield
        except BaseException:
            if search.pieces and self.save(search):
                logger.info("Progress saved to %s. The same command carries on from there.", self.path)
            raise

    def save(self, search: Search) -> bool:
        try:
            self._write(self.path, search)
        except WriteError as error:  # no reason to give up the search
            logger.warning("Progress is not saved. %s", error)
            return False
        return True

    def write_piece(self, search: Search) -> None:
        self._write(self.options.job_prefix, search)
        logger.info("Piece written to %s. When all are there, run plinkmdr merge.", self.options.job_prefix)

    def _write(self, path: str, search: Search) -> None:
        pieces = list(search.pieces.values())
        write(path, Saved(self.fingerprint, self.options, os.getcwd(), pieces))


def withdraw_piece(options: Options) -> None:
    """An earlier run's piece must not be merged if this run fails. As progress, it may still be of use."""
    if options.parallel and os.path.exists(options.job_prefix):
        with files.writing(options.progress_file):
            os.replace(options.job_prefix, options.progress_file)
