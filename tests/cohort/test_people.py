"""What the columns of covariates and exposures are taken for."""

from dataclasses import replace

import numpy as np
import pytest

from plinkmdr.base.errors import InputError
from tests.command import plinkmdr
from tests.small_study import people, plain, random_calls, texts, write_study


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path)


@pytest.mark.parametrize(
    ("n", "values", "flags", "terms"),
    [
        (60, 3, {}, 2),
        (60, 10, {}, 9),
        (60, 11, {}, 1),
        (2200, 11, {}, 10),
        (2199, 11, {}, 1),
        (60, 3, {"covar_numeric": "centre"}, 1),
        (60, 11, {"covar_categorical": "CENTRE"}, 10),
    ],
)
def test_few_whole_numbers_are_labels(tmp_path, n, values, flags, terms):
    study = write_study(tmp_path, calls=random_calls(2, n))
    centre = np.arange(n) // 2 % values
    found = study.load(covar=study.table("c", centre=centre), **flags).covariates
    assert len(found) == terms
    if terms > 1:
        labelled = study.load(covar=study.table("c", centre=[f"c{c:02}" for c in centre])).covariates
        assert plain(list(found.values())) == plain(list(labelled.values()))


@pytest.mark.parametrize("flag", ["covar", "env"])
def test_a_code_is_not_a_value(study, flag):
    table = study.table("t", smoke=[0, 0, 1, 2, 999, 1] * 10)
    with pytest.raises(InputError, match="--missing-phenotype 999"):
        study.load(**{flag: table})
    cohort = study.load(**{flag: table}, missing_phenotype="999")
    assert len(cohort.samples) == 50 if flag == "covar" else cohort.exposures["smoke"] == ("0", "1", "2")


def test_plinks_none_is_missing(study):
    cohort = study.load(covar=study.table("t", batch=["NONE", "a", "a", "None", "None"] * 12))
    assert (len(cohort.samples), list(cohort.covariates)) == (48, ["batch=a"])


@pytest.mark.parametrize("flag", ["covar", "env"])
def test_the_outcome_does_not_predict_itself(study, flag):
    status, smoke = study.samples.phenotype, [0, 0, 1] * 20
    table = study.table("t", asthma=status, smoke=smoke)
    for flags in (
        {"pheno": table, flag: table},
        {flag: study.table("u", Status=["no", "yes"] * 30, smoke=smoke)},
    ):
        cohort = study.load(**flags)
        assert [*cohort.covariates, *cohort.exposures] == ["smoke"]
    for flags in {flag: table}, {"pheno": table, flag: table, f"{flag}_name": "asthma"}:
        with pytest.raises(InputError, match="asthma is the same as the outcome"):
            study.load(**flags)


@pytest.mark.parametrize("flag", ["maf", "hwe"])
def test_filters_that_count_founders_need_some(tmp_path, flag):
    names = [f"P{i}" for i in range(60)]
    study = write_study(tmp_path, people(names, father=["dad"] * 60))
    with pytest.raises(InputError, match="--nonfounders"):
        study.load(**{flag: 0.01})
    assert len(study.load(**{flag: 1e-9}, nonfounders=True).variants) == 8


def test_a_list_to_remove_with_the_wrong_fids_is_refused(tmp_path):
    study = write_study(tmp_path, replace(people(range(60)), fid=texts(f"F{i}" for i in range(60))))
    with pytest.raises(InputError, match="no ID in common"):
        study.load(remove=study.write("r", "family 7\n"))


def test_a_pgen_may_be_named_by_its_file(study, tmp_path):
    prefix = study.run("plink2", "--make-pgen")
    flags = "--pheno-name PHENO1 --order 1 --mperm 0 --no-html --out"
    assert plinkmdr("--pfile", f"{prefix}.pgen", flags, tmp_path / "out") == 0
