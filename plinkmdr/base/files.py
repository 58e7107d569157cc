"""Output files that appear whole or not at all, and never in an input's place."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from plinkmdr.base.errors import UsageError, WriteError


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into one line."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a hidden name beside `path` to write to, and rename it to `path` if the block succeeds."""
    path = Path(path)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing(path):
            yield partial
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def encoded(text: str | bytes) -> bytes:
    return text.encode(errors="backslashreplace") if isinstance(text, str) else text


def write_texts(texts: Mapping[str, str | bytes], replacing: Iterable[str] = ()) -> None:
    """Write each text to its path. Nothing changes before all are on disk, and the first appears last."""
    with ExitStack() as stack:
        for path, text in texts.items():
            stack.enter_context(atomic(path)).write_bytes(encoded(text))
        remove(replacing)


def remove(paths: Iterable[str | Path]) -> None:
    for path in filter(os.path.lexists, paths):
        with writing(path):
            os.unlink(path)


def remove_partials(paths: Iterable[str]) -> None:
    """Remove what a killed run left of these files."""
    wanted = set(map(Path, paths))
    for folder in {path.parent for path in wanted}:  # each is listed once, as it may hold thousands
        with writing(folder):
            left = folder.glob(".*.*.partial")
            remove(path for path in left if folder / path.name[1:].rsplit(".", 2)[0] in wanted)


def same_file(one: str | Path, other: str | Path) -> bool:
    """Whether both names, by whatever links, lead to one existing file."""
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def protect(inputs: Iterable[str | Path], outputs: list[str]) -> None:
    """Refuse a job that would write over, or remove, a file that it reads."""
    for path in inputs:
        for output in outputs:
            if same_file(path, output):
                raise UsageError(f"The input {path} would be lost as the output {output}: change --out.")
