"""A cache of compiled code that is damaged, or cannot be written, costs only a compile."""

import runpy
from pathlib import Path

import pytest
from numba.core.caching import IndexDataCacheFile


@pytest.fixture
def load(tmp_path, monkeypatch):
    """A function that gives a new kernel each time, as a new process would."""
    monkeypatch.delenv("PLINKMDR_NO_CACHE", raising=False)
    source = tmp_path / "kernel.py"
    source.write_text("from plinkmdr.base.jit import jit\n@jit\ndef double(x):\n    return 2 * x\n")
    return lambda: runpy.run_path(str(source), run_name="builtins")["double"]


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_file_is_replaced(load, ending, kept):
    (first := load())(1)
    (path,) = Path(first.stats.cache_path).glob(f"*.{ending}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert load()(4) == 8
    assert (third := load())(5) == 10 and third.stats.cache_hits


def test_a_full_disk_leaves_no_entry(load, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    assert (kernel := load())(4) == 8
    assert not list(Path(kernel.stats.cache_path).glob("*.nbi"))
