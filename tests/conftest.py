import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest

# A shell starts a background job with Ctrl-C ignored, and the tests that press it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def hide_the_card(monkeypatch):
    """So that --device auto gives the same estimates and pieces on a machine that has one."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("plinkmdr.engine.gpu.card_obstacle", lambda: "the tests hide the card")


@pytest.fixture(scope="session")
def public_data():
    if "PLINKMDR_PUBLIC_DATA" not in os.environ:
        pytest.skip("PLINKMDR_PUBLIC_DATA is not set")
    return Path(os.environ["PLINKMDR_PUBLIC_DATA"]).resolve()


@pytest.fixture(scope="session")
def example():
    """The prefix of the example study."""
    return Path(__file__).parents[1] / "testdata" / "example"


@pytest.fixture(scope="session")
def small_studies(tmp_path_factory):
    from tests.small_pieces import write_studies

    folder = tmp_path_factory.mktemp("studies")
    with contextlib.chdir(folder):
        write_studies()
    return folder


@pytest.fixture
def among_small_studies(small_studies, tmp_path, monkeypatch):
    """Work in a copy of their folder."""
    monkeypatch.chdir(shutil.copytree(small_studies, tmp_path / "study"))
