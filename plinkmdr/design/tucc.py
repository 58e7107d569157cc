"""--tucc: each affected child and its pseudo-control, as a PLINK fileset."""

import numpy as np

from plinkmdr.cohort.record import Cohort
from plinkmdr.design.missing import treat_missing
from plinkmdr.design.pairs import pair_rows
from plinkmdr.design.rules import check_design
from plinkmdr.options import Options
from plinkmdr.records import Samples


def tucc_files(cohort: Cohort, options: Options) -> dict[str, bytes]:
    """OUT.tucc.bed, .bim and .fam: the rows that --trios analyses, as IID_T and IID_U."""
    from plinkmdr.readers.fileset import bed_files

    check_design(cohort, options)
    rows = pair_rows(cohort, Options(trios=True))
    calls, _ = treat_missing(cohort, rows, Options(missing_geno="skip"))
    children, case = cohort.samples[rows.sample], rows.outcome == 1
    unknown = np.full(len(rows), "0", object)
    iid = children.iid + np.where(case, "_T", "_U").astype(object)
    status = np.where(case, "2", "1").astype(object)
    samples = Samples(children.fid, iid, unknown, unknown, children.sex, status)
    return bed_files(f"{options.out}.tucc", samples, cohort.variants, calls[: len(cohort.variants)])
