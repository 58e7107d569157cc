import pytest

from plinkmdr.reports.finding import finding


def row(snps, final=False, **columns):
    known = {"SNPS": snps, "ORDER": snps.count("|") + 1, "FINAL": int(final), "CVC": 9, "TEST_ACC": 0.6}
    return known | {"ACC": 0.62, "P": 0.5, "P_MAXT": 0.5, "P_INT": None, "R2": None} | columns


def words(*best, top=(), votes=None, gwas=(), **study):
    models = [{"order": r["ORDER"], "statistics": r, "votes": votes or {r["SNPS"]: 10}} for r in best]
    study = {"folds": 10, "replicates": 1000, "interaction": False, "forced": []} | study
    return " ".join(finding({"study": study, "models": models, "top": list(top), "options": {"gwas": gwas}}))


@pytest.mark.parametrize(
    ("final", "study", "opening"),
    [
        (row("a", P=0.01), {}, "Evidence of association, not of interaction: a (P = 0.01)."),
        (row("a|b", P=0.05, P_INT=0.06), {}, "Evidence of association, not of interaction: a x b"),
        (row("a|b", P=0.01), {}, "Evidence of association, with interaction untested: a x b"),
        (row("a|b", P=0.01, P_INT=1e-9), {}, "Evidence of association and of interaction: a x b"),
        (row("a|b", P=0.01, P_INT=0.01), {"interaction": True}, "Evidence of interaction: a x b"),
        (row("a|b", P=0.051), {}, "No evidence of association (P = 0.051)."),
        (row("a|b"), {"interaction": True}, "No evidence of interaction"),
        (row("a", P=None, P_MAXT=None), {"replicates": 0}, "The final model is a, but it is untested."),
        (row("a", P=1 / 19), {"replicates": 18}, "The final model is a, but it is untested."),
        (row("a", P=1 / 20), {"replicates": 19, "folds": 0}, "Evidence of association"),
    ],
)
def test_the_headline_claims_what_the_tests_support(final, study, opening):
    assert words(final | {"FINAL": 1}, **study).startswith(opening)


def test_without_a_final_model_nothing_is_claimed():
    assert words(row("a", P=None), replicates=0, folds=0).startswith("No final model")


def test_a_split_vote_is_pointed_out_with_the_model_that_maxt_finds():
    text = words(row("a", True, P=0.2), top=[row("b", P=None, P_MAXT=0.01)], votes={"a": 4, "b": 3, "c": 3})
    assert text.startswith(
        "Mixed evidence of association: b has P_MAXT = 0.01, but the final model has P = 0.2."
    )
    assert "second look too, which gives 0.02." in text
    assert "no model won more than 4 of 10" in text and "association, not interaction" in text
    assert "split" not in words(row("a", True, P=0.2, P_MAXT=0.01))


def test_a_significant_order_that_is_not_final_is_mentioned():
    text = words(row("a", True), row("b|c", P=0.002, P_MAXT=0.001), votes={"b|c": 9, "b|d": 1})
    assert "association: b x c" in text and "order 2, it also has P = 0.002" in text and "split" not in text
    assert "b x c (P = 0.04) is only a lead" in words(row("a", True), row("b|c", P=0.04))


def test_passengers_linkage_and_forced_factors_are_warned_of():
    assert "holds b, which alone may explain" in words(row("a|b", True, P=0.01), forced=["b"])
    text = words(row("a|b", P_INT=1e-6), row("a|b|c", True, P=0.001, P_INT=1), interaction=True)
    assert text.startswith("Evidence of interaction among some of a, b and c (P = 0.001).")
    assert "passengers" in text and "interaction term in a x b (P_INT = 1e-06)" in text
    assert "untyped" in words(row("a|b", True, P=0.01, P_INT=0.01, R2=0.4))
    assert "untyped" not in words(row("a|b", True, P=0.01, P_INT=0.01, R2=0.01))


@pytest.mark.parametrize(
    ("pair", "triple_p_int", "opening"),
    [
        (row("a|b", P=0.002, P_INT=1e-6), 1, "Evidence of interaction: a x b (P = 0.002). This model"),
        (row("a|b", P=0.002, P_INT=0.2), None, "Evidence of interaction: a x b (P = 0.002). This model"),
        (row("a|b", P=0.002, P_INT=1e-6), 0.01, "Evidence of interaction: a x b x c (P = 0.001). This final"),
        (row("a|d", P=0.002, P_INT=1e-6), 1, "Evidence of interaction among some of a, b and c"),
    ],
)
def test_a_triple_is_announced_only_if_its_own_term_is_significant(pair, triple_p_int, opening):
    text = words(pair, row("a|b|c", True, P=0.001, P_INT=triple_p_int), interaction=True)
    assert text.startswith(opening)
    assert ("In the final model, a x b x c, its 3-way term" in text) == ("This model" in opening)


@pytest.mark.parametrize("tests", [{"P": 0.01}, {"P": 0.01, "P_INT": 0.01}, {"P_MAXT": 0.01}], ids=str)
def test_association_in_gwas_hits_is_claimed_only_for_other_people(tests):
    final = row("a|b", True, **tests)
    assert words(final, gwas=["hits"]).startswith("If the GWAS was of other people, ")
    assert "GWAS" not in words(final) and "only P_INT is a valid test" in words(final)
    assert "valid test" not in words(final, gwas=["hits"], interaction=True)
    assert words(row("a|b", True), gwas=["hits"]).startswith("No evidence")


def test_another_models_p_int_must_survive_a_look_at_every_order():
    best = [row("a", True), row("a|b", P_INT=1), row("a|b|c", P_INT=1)]
    assert "c x d" not in words(*best, top=[row("c|d", P_INT=0.03)])
    assert "c x d" in words(*best, top=[row("c|d", P_INT=0.02)])
