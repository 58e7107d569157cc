"""MultiQC finds the module by its entry points, and a browser shows its report."""

import csv
import html
import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from conftest import run

EXAMPLE = Path(__file__).parents[2] / "testdata/example"
MARKUP = "<u onclick='1'>\"a,b\" &amp;"
PROBE = """<script>addEventListener("load", () => setTimeout(() => {
  const texts = (query, root = document) => [...root.querySelectorAll(query)].map(e => e.textContent.trim());
  const rows = document.querySelectorAll("#plinkmdr_order2_table_table tbody tr");
  document.body.textContent = JSON.stringify({
    rows: [...rows].map(row => texts("th, td", row)),
    hits: [...document.querySelectorAll("#plinkmdr_hits_table_table tbody tr")].map(r => texts("th, td", r)),
    lines: document.querySelectorAll("#plinkmdr_accuracy_plot .scatterlayer .trace").length,
    markup: document.querySelectorAll("u[onclick], td i").length,
  });
}, 3000))</script>"""


def multiqc(folder, *flags):
    return run(
        "multiqc", "--no-version-check", "--no-ai", "--no-megaqc-upload", "--strict", *flags, cwd=folder
    )


def read_table(path, key):
    with open(path) as file:
        return {row[key]: row for row in csv.DictReader(file, delimiter="\t")}


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    """Five searches, two of them under the default name, and two files that cannot be read."""
    folder = tmp_path_factory.mktemp("runs")
    awkward = ["--bfile", study.prefix, "--pheno", study.pheno, "--pheno-name"]
    for out, flags in {
        "a/plinkmdr": ["--bfile", EXAMPLE],
        "b/plinkmdr": ["--bfile", EXAMPLE, "--interaction", "--order", "2-3", "--mperm", 99],
        "untested": ["--bfile", EXAMPLE, "--cv", 0, "--mperm", 0],
        "height": [*awkward, "height", "--mperm", 99],
        MARKUP: [*awkward, "status", "--mperm", 99],
    }.items():
        (folder / out).parent.mkdir(exist_ok=True)
        run("plinkmdr", *flags, "--no-html", "--out", out, cwd=folder)
    text = (folder / "height.mdr.json").read_text()
    (folder / "cut.mdr.json").write_text(text[:500])
    (folder / "later.mdr.json").write_text(json.dumps(json.loads(text) | {"format_version": 2}))
    (folder / "printed").write_text(multiqc(folder, "."))
    return folder


def test_each_run_has_its_final_model(folder):
    runs = json.loads((folder / "multiqc_data/multiqc_data.json").read_text())
    runs = runs["report_saved_raw_data"]["multiqc_plinkmdr"]
    assert set(runs) == {"a/plinkmdr", "b/plinkmdr", "untested", "height", MARKUP}
    untested = runs.pop("untested")
    assert untested["tested"] == "nothing" and "P" not in untested
    for name, row in runs.items():
        final = read_table(folder / f"{name}.mdr", "FINAL")["1"]
        assert row["SNPS"] == unquote(final["SNPS"])
        for column in ("CVC", "TEST_ACC", "P", "P_MAXT"):
            assert row[column] == pytest.approx(float(final[column]), rel=1e-5)
        assert row["tested"] == ("beyond main effects" if name == "b/plinkmdr" else "association")


def test_unreadable_files_are_named(folder):
    skipped = re.findall(r"Skipping \S*?(\w+).mdr.json", (folder / "printed").read_text())
    assert sorted(skipped) == ["cut", "later"]


def test_runs_can_be_ignored(folder, tmp_path):
    multiqc(tmp_path, folder / "a", folder / "height.mdr.json", "--ignore-samples", "height")
    assert list(read_table(tmp_path / "multiqc_data/multiqc_plinkmdr.txt", "Sample")) == ["plinkmdr"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_shows_small_p_values_and_keeps_names_as_text(folder, tmp_path):
    page = tmp_path / "probe.html"
    page.write_text((folder / "multiqc_report.html").read_text() + PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --virtual-time-budget=10000 --dump-dom"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"
    dom = run("chromium", *flags.split(), offline, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri())
    seen = json.loads(html.unescape(re.search(r"<body[^>]*>(\{.*\})</body>", dom)[1]))

    rows = {row[0]: row[1:] for row in seen["rows"]}
    pair = read_table(folder / "a/plinkmdr.mdr", "ORDER")["2"]
    assert rows["a/plinkmdr"][-4:] == [
        f"{float(pair[column]):.3g}" for column in ("P", "P_MAXT", "P_ASSOC", "P_INT")
    ]
    assert any(row[:3] == ["a/plinkmdr", pair["SNPS"], "interaction"] for row in seen["hits"])
    assert rows[MARKUP][0] == unquote(read_table(folder / f"{MARKUP}.mdr", "ORDER")["2"]["SNPS"])
    assert (seen["lines"], seen["markup"]) == (4, 0)
