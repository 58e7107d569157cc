"""--tucc: the rows that --trios analyses, as a PLINK fileset of IID_T and IID_U."""

import logging
from dataclasses import replace

import numpy as np

from plinkmdr.base.records import Samples
from plinkmdr.cohort.load import load_cohort
from plinkmdr.design.missing import treat_missing
from plinkmdr.jobs.plan import Plan
from plinkmdr.jobs.prefix import Recorded
from plinkmdr.readers.fileset import bed_files

logger = logging.getLogger(__name__)


def run(plan: Plan) -> None:
    prefix = plan.options.out + ".tucc"
    outputs = Recorded("--tucc", [prefix + suffix for suffix in (".bed", ".bim", ".fam")])
    with plan.claim(outputs):
        cohort = load_cohort(plan.loading)
        settings = replace(plan.design_settings(cohort), missing_geno="skip")
        rows = plan.sampling(cohort).rows(cohort, settings.seed)
        calls, _ = treat_missing(cohort, rows, settings)
        children, unknown = cohort.samples[rows.sample], np.full(len(rows), "0", object)
        iid = children.iid + np.where(rows.outcome == 1, "_T", "_U").astype(object)
        samples = Samples(
            children.fid, iid, unknown, unknown, children.sex, cohort.kind.as_text(rows.outcome)
        )
        outputs.replace(bed_files(prefix, samples, cohort.variants, calls[: len(cohort.variants)]))
        logger.info("--tucc: %s written.", " + ".join(outputs.paths))
