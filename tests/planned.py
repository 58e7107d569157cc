"""Each stage, called with what a job would plan for it from these options."""

from plinkmdr.cohort import load
from plinkmdr.engine import running
from plinkmdr.jobs import search
from plinkmdr.jobs.options import Options
from plinkmdr.jobs.plan import Plan
from plinkmdr.readers.importing import read_genotypes
from plinkmdr.store import write_store


def import_genotypes(options, path, only=None, keep=None, array=None):
    loading = Plan(options, array).loading
    with read_genotypes(loading.reading, loading.narrowing, only, keep) as source:
        write_store(path, source.samples, source.blocks)


def make_store(options):
    load.write_filtered(Plan(options).loading, f"{options.out}.h5")


def load_cohort(options, only=None, **tables):
    return load.load_cohort(Plan(options, tables=tables).loading, only)


def build_design(cohort, options):
    return Plan(options).design(cohort)


def settings(**options):
    return Plan(Options(**options)).search


def scan(design, options, labellings):
    return running.search(design, Plan(options).search, labellings)


def analyse(cohort, options):
    return search.analyse(Plan(options), cohort).result


def results_of(cohort, options):
    return search.analyse(Plan(options), cohort).json
