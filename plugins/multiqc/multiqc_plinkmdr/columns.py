"""The tables' columns, under the names that plinkmdr's own reports use."""

from typing import Any

Columns = dict[str, dict[str, Any]]

TEXT = {"scale": False}
COUNT = {"format": "{:,.0f}", "scale": "Blues", "min": 0}
ACCURACY = {"format": "{:.3f}", "scale": "Greens", "min": 0, "max": 1}
P_VALUE = {"format": "{:.3g}", "scale": False}


def column(title: str, description: str, kind: dict[str, Any]) -> dict[str, Any]:
    return {"title": title, "description": description, **kind}


STUDY: Columns = {
    "design": column("Design", "Who was compared", TEXT),
    "tested": column("P tests", "Association, or only what the main effects leave over", TEXT),
    "rows": column("Rows", "People analysed; a pair is two rows", COUNT),
    "variants": column("Variants", "Variants searched", COUNT),
    "searched": column("Models", "Models searched, of all orders", COUNT),
    "folds": column("Folds", "Cross-validation folds", COUNT),
    "replicates": column("Replicates", "Null replicates; P is at least 1 / (1 + replicates)", COUNT),
}
MODEL: Columns = {
    "SNPS": column("Model", "The factors", TEXT),
    "CVC": column("CVC", "Folds that the model won", COUNT),
    "TEST_ACC": column("TEST_ACC", "Accuracy on held-out rows", ACCURACY),
    "ACC": column("ACC", "Accuracy on the whole data", ACCURACY),
    "P": column("P", "Permutation test, corrected for the search", P_VALUE),
    "P_MAXT": column("P_MAXT", "Permutation test of whole-data fitness, corrected for all models", P_VALUE),
    "P_ASSOC": column("P_ASSOC", "Test of association, corrected for the whole search", P_VALUE),
    "P_INT": column("P_INT", "Test of interaction, corrected for the whole search", P_VALUE),
}
HIT: Columns = {
    "SNPS": MODEL["SNPS"],
    "EVIDENCE": column("Evidence", "Interaction, local, association or none", TEXT),
    **{key: MODEL[key] for key in ("P_ASSOC", "P_INT")},
}
GENERAL: Columns = {
    "SNPS": column("Final model", "The factors of the final model", TEXT),
    "tested": STUDY["tested"],
    **{key: MODEL[key] for key in ("CVC", "TEST_ACC", "P", "P_MAXT", "P_INT")},
}
