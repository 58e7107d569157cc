"""How a phenotype column becomes an outcome."""

import numpy as np
import pytest

from plinkmdr.base.errors import InputError, NoSamplesError
from plinkmdr.jobs.options import Options
from plinkmdr.jobs.plan import Plan
from plinkmdr.outcomes import read_phenotype
from plinkmdr.readers.tables import read_column
from tests.small_study import people, plain, write_study


def read(text, **options):
    values = text.split(",")
    samples = people(range(len(values)))
    return read_phenotype(
        read_column({"IID": samples.iid, "y": values}, "--pheno", samples),
        Plan(Options(**options)).loading.tables.coding,
    )


@pytest.mark.parametrize(
    ("text", "options"),
    [
        *((f"2,1,{missing},1", {}) for missing in ("-9", "0", "NA", "nan", ".", "", "-9.0")),
        ("2.0,1.0,0.0,1", {}),
        ("1,0,-9,0", {"one": True}),
        ("2,1,99,1", {"missing_phenotype": "99"}),
        ("2,1,?,1", {"missing_phenotype": "?"}),
        ("Case,control,NA,CONTROL", {}),
        ("case,control,0,control", {}),
        ("Responder,non-responder,-9,non-responder", {"case": "responder"}),
        ("control,case,,case", {"case": "control"}),
        ("1.0,2,0,2", {"case": "1"}),
        ("0,1,NA,1", {"case": "0"}),
    ],
)
def test_status(text, options):
    phenotype = read(text, **options)
    assert (phenotype.kind.name, plain(phenotype.values)) == ("binary", [1, 0, None, 0])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("0,1,1,0", {}, "Add --1"),
        ("0,1,2", {"one": True}, "person 2: y is '2', but --1"),
        ("0,1," * 20 + "2", {}, "person 40: y is '2', among 20 zeros"),
        ("1,2,1,2,3", {}, "person 4: y is '3', in what looks like case-control"),
        ("1,2," * 50 + "3,22,1.5", {}, "looks like case-control"),
        ("1,2,9,1,2,9", {}, "'9'.*--missing-phenotype"),
        ("1,2,1,2,two", {}, "'two', in a column of numbers"),
        ("-1,1,1,-1", {}, "is -1 or 1.*--case"),
        ("yes,no", {}, "holds text .*--case LABEL"),
        ("yes,no", {"case": "ja"}, "nobody's y is 'ja'"),
        ("case,control,contrl", {}, "person 2: y is 'contrl', which is neither"),
        ("yes,no,no,maybe", {"case": "yes"}, "'maybe', which is neither"),
        (",".join(map(str, range(17))), {"multiclass": True}, "17 classes.*16 at most"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize("values", [[0, 1.5, -2, 1, 7], [1, 2, 3, 3, 2, 1], [0, 0, 1, 2, 3, 4]])
def test_a_trait_keeps_its_zeros(values):
    phenotype = read(",".join(map(str, [*values, -9])))
    assert (phenotype.kind.name, plain(phenotype.values)) == ("quantitative", [*values, None])


def test_classes():
    phenotype = read("10,0,2.0,NA,2", multiclass=True)
    assert (phenotype.kind.class_names, plain(phenotype.values)) == (("0", "2", "10"), [2, 0, 1, None, 1])
    assert read("type 2,type 1,none", multiclass=True).kind.class_names == ("none", "type_1", "type_2")


def test_pheno_replaces_the_fam_column(tmp_path):
    study = write_study(tmp_path)
    path = study.table("p", first=[2, 1, "NA"] * 20, second=[1, 1, 2] * 20)
    assert study.load(pheno=path).outcome.tolist() == [1, 0] * 20
    for choice in ({"pheno_name": "second"}, {"mpheno": 2}):
        assert study.load(pheno=path, **choice).outcome.tolist() == [0, 0, 1] * 20


def test_sex_is_not_taken_for_status_by_default(tmp_path):
    study = write_study(tmp_path)
    with pytest.raises(InputError, match=r"starts with sex.*--pheno-name"):
        study.load(pheno=study.table("p", sex=[1, 2] * 30, status=[1, 1, 2] * 20))


def test_mpheno_does_not_count_the_pedigree_of_a_psam(tmp_path):
    study = write_study(tmp_path)
    path = study.table("p.psam", PAT=[0] * 60, MAT=[0] * 60, SEX=[1, 2] * 30, a=[1, 1, 2] * 20)
    assert study.load(pheno=path, mpheno=1).outcome.tolist() == [0, 0, 1] * 20


def test_zero_as_the_missing_code_is_for_the_outcome_alone(tmp_path):
    study = write_study(tmp_path)
    path = study.table("p", y=[0, 1, 2, 3, -9] * 12, smoke=[0, 1] * 30)
    cohort = study.load(pheno=path, multiclass=True, missing_phenotype=0, env=path, env_name="smoke")
    assert (cohort.kind.class_names, cohort.exposures) == (("1", "2", "3"), {"smoke": ("0", "1")})


def test_an_outcome_must_vary(tmp_path):
    study = write_study(tmp_path)
    with pytest.raises(InputError, match="only one class: 60 are cases and 0 are controls"):
        study.load(pheno=study.table("p", y=[2] * 60))
    with pytest.raises(InputError, match="three classes or more"):
        study.load(multiclass=True)
    with pytest.raises(NoSamplesError, match="phenotype"):
        study.load(pheno=study.table("p", y=[-9] * 60))


BMI = ",".join(f"{20 + i / 3:.1f}" for i in range(40))


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        ("-9999", "-9999"),
        ("999,999", "999"),
        ("99,99,98,98", "98"),
        ("999,999,-99,-99", "999"),
        ("1000,1000", "1000"),
    ],
)
def test_a_code_far_from_a_traits_values_is_refused(extra, code):
    with pytest.raises(InputError, match=f"far from the others.*--missing-phenotype {code};"):
        read(f"{BMI},{extra}")
    assert not np.isnan(read(f"{BMI},{extra}", no_input_missing_phenotype=True).values).any()


@pytest.mark.parametrize("extra", ["0,0,0,0", "1234.5", "40,40,40"])
def test_zeros_an_outlier_and_a_ceiling_are_values(extra):
    assert read(f"{BMI},{extra}").values[-1] == float(extra.rpartition(",")[2])


@pytest.mark.parametrize("others", ["-12,-3,4,7", "-8,0,5,6"])
def test_minus_nine_among_its_neighbours_needs_a_flag(others):
    with pytest.raises(InputError, match=r"--no-input-missing-phenotype.*--missing-phenotype -9"):
        read(f"-9,{others}")
    assert read(f"-9,{others}", no_input_missing_phenotype=True).values[0] == -9
    assert np.isnan(read(f"-9,{others}", missing_phenotype="-9").values[0])


def test_three_even_groups_are_not_taken_for_a_status():
    with pytest.raises(InputError, match="--multiclass"):
        read("0,1,2,0,1,2,2")
    assert plain(read("0,1,2,0,1,2,2", missing_phenotype="0").values[:3]) == [None, 0, 1]
