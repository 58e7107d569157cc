"""From Options to what each stage is asked to do. No stage sees Options."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from plinkmdr.base.errors import InputError, OpenError, UsageError
from plinkmdr.base.files import same_file
from plinkmdr.cohort.record import Cohort
from plinkmdr.cohort.settings import Budget, Filters, Loading, SampleTables, Shortlisting
from plinkmdr.design.build import build_design
from plinkmdr.design.record import Design
from plinkmdr.design.rows import sex_linked
from plinkmdr.design.samplings import sampling_for
from plinkmdr.design.samplings.base import Sampling
from plinkmdr.design.settings import DesignSettings
from plinkmdr.engine.settings import SearchSettings
from plinkmdr.jobs.combinations import CLUSTERS, COVARIATES, check_choices, chosen_by_flags, combine
from plinkmdr.jobs.flags import command_line
from plinkmdr.jobs.options import TABLE_COLUMNS, Options
from plinkmdr.jobs.prefix import Outputs, claim
from plinkmdr.outcomes.base import Coding
from plinkmdr.readers.cells import MissingCode, one_field
from plinkmdr.readers.chromosomes import Species
from plinkmdr.readers.inputs import named_inputs
from plinkmdr.readers.settings import Narrowing, Reading
from plinkmdr.readers.source import GenotypeArray
from plinkmdr.readers.spreadsheet import Spreadsheet

AUTOSOMES = {
    "cow": 29,
    "dog": 38,
    "horse": 31,
    "mouse": 19,
    "rice": -12,
    "sheep": 26,
}  # as --chr-set has them


@dataclass(frozen=True)
class Plan:
    """One run of the main job. `array`, `tables` and `listed` are inputs in memory, in place of files."""

    options: Options
    array: GenotypeArray | None = None
    tables: Mapping[str, Any] = field(default_factory=dict)  # by option, such as "pheno"
    listed: list[str] | None = None  # the names of --scan's file
    one_of: Loading | None = None  # that of a run of several outcomes, if this is one of them
    allowed: Mapping[str, Any] = field(default_factory=dict)  # SearchSettings that others of them narrow

    def _take[Record: Any](self, record: type[Record], **derived: Any) -> Record:
        """A stage's record, whose other fields are the options of their names."""
        named = (each.name for each in fields(record) if each.name not in derived)
        return record(
            **{name: self.tables.get(name, getattr(self.options, name)) for name in named}, **derived
        )

    def _spreadsheet(self) -> Spreadsheet | None:
        options, uses = self.options, {}
        if options.table is None:
            return None
        for option in (option for option in TABLE_COLUMNS if option not in self.tables):
            file, names = getattr(options, option) or "", getattr(options, f"{option}_name")
            if file == options.table or same_file(file, options.table):
                if not names and option != "pheno":
                    raise UsageError(f"--{option} is the table itself: choose columns with --{option}-name.")
                uses[f"--{option}"] = (names,) if isinstance(names, str) else names or ()
        if options.survival and "--pheno" in uses:
            uses["--survival"] = (options.survival,)
        given = self.tables.get("table", options.table)
        return Spreadsheet(given, options.sheet, options.id_name, options.snps, uses)

    @cached_property
    def loading(self) -> Loading:
        if self.one_of:
            return replace(
                self.one_of, tables=replace(self.one_of.tables, pheno_name=str(self.options.pheno_name))
            )
        options, take, sheet = self.options, self._take, self._spreadsheet()
        from_sheet = {flag[2:]: sheet.table_for(flag) for flag in sheet.uses} if sheet else {}
        times = from_sheet.pop(
            "survival", self.tables.get("survival", self.tables.get("pheno", options.pheno))
        )
        counts = [
            *map(int, options.chr_set[:1]),
            *(n for flag, n in AUTOSOMES.items() if getattr(options, flag)),
        ]
        reading = take(
            Reading,
            array=self.array,
            spreadsheet=sheet,
            species=Species.of_count(counts[0]) if counts else None,
            needs_diploids=bool(options.hwe),
            class_is_status=not (
                options.one or options.case or options.multiclass or options.ordinal or options.pheno
            ),
        )
        stated = options.no_input_missing_phenotype or options.missing_phenotype
        missing = MissingCode(options.missing_phenotype, stated=True) if stated else MissingCode()
        unknown_time = (
            options.apply
            or options.tucc
            or options.scan
            or options.scheduler
            or options.set
            or options.force_snps
        )
        pieces = options.parallel[1] if options.parallel else 1
        return take(
            Loading,
            reading=reading,
            narrowing=take(Narrowing, snps=tuple(map(one_field, options.snps)) if sheet else options.snps),
            tables=take(
                SampleTables,
                coding=take(Coding, missing=missing, time=None, in_families=options.family_design),
                cuts={},
                time=times,
                survival=options.survival,
                sheet=None if sheet else options.sheet,
                **from_sheet,
            ),
            filters=take(Filters),
            shortlisting=take(Shortlisting),
            budget=take(Budget, labellings=0 if unknown_time else (1 + options.mperm) / pieces),
            keeps_monomorphic=options.tucc,
            shared=None,
        )

    @cached_property
    def search(self) -> SearchSettings:
        return self._take(SearchSettings, **self.allowed)

    def sampling(self, cohort: Cohort) -> Sampling:
        known = {"matched": cohort.matched_set is not None, "trios": self.options.trios or self.options.tucc}
        return sampling_for(vars(self.options) | known)

    def design_settings(self, cohort: Cohort, *, interaction_if_valid: bool = False) -> DesignSettings:
        """Refuses what has no valid test. By default, --gwas turns --interaction on where it can."""
        options, unrelated = self.options, not self.sampling(cohort).self_adjusting
        by_sex = unrelated and sex_linked(cohort) and len(set(cohort.samples.sex)) > 1
        found = {
            "--matched": cohort.matched_set is not None,
            CLUSTERS: cohort.cluster is not None or by_sex,
            cohort.kind.choice or "": cohort.kind.choice,
            COVARIATES: cohort.covariates,
        }
        choices = [*chosen_by_flags(options), *(choice for choice, chosen in found.items() if chosen)]
        check_choices(choices)
        wanted = interaction_if_valid or (bool(options.gwas) and options.order[1] >= 2)
        interaction = (
            wanted and combine(choices, "--interaction")
            if options.interaction is None
            else options.interaction
        )
        return self._take(DesignSettings, interaction=interaction)

    def design(self, cohort: Cohort) -> Design:
        return build_design(cohort, self.sampling(cohort), self.design_settings(cohort))

    def claim(self, outputs: Outputs) -> AbstractContextManager[None]:
        """Hold the prefix and start the log, unless an input or another program's file would be lost."""
        options, inputs = self.options, self.options.input_files
        if not options.merge_list or os.path.isfile(options.merge_list):  # a pipe can be read only once
            with suppress(OpenError, InputError):  # the reader will say so, in the log too
                inputs += [path for each in named_inputs(self.loading.reading) for path in each.paths]
        part_of = options.out if options.parallel else None
        return claim(options.job_prefix, command_line(options), outputs, inputs, part_of=part_of)
