"""The plan of `trans`: find the loci, scan, scan again under shuffles, and peel off the hotspots."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from distperm.analyses.trans import tables
from distperm.analyses.trans.loci import CopyNumber, Measured, read_loci
from distperm.analyses.trans.options import TransOptions
from distperm.analyses.trans.shuffling import plan_shuffles
from distperm.analyses.trans.tasks import Observed, Peeled, Scanner, Tally, Thresholds, prepare
from distperm.comparison.regions import HIT_Q
from distperm.comparison.table import Status
from distperm.comparison.testing import matrix_outputs, note_infinite, nothing_tested, ranked_outcome
from distperm.data.cohort import Cohort
from distperm.data.dataset import Dataset
from distperm.data.loader import Loader
from distperm.errors import InputError
from distperm.narration import counted
from distperm.runs.outcome import Outcome, SmallArray
from distperm.runtime.records import Summed
from distperm.runtime.refs import Ref
from distperm.stats.correlation.catalog import CORRELATIONS
from distperm.stats.trans.residuals import Model

MOST_HOTSPOTS = 50
_LEAST_FREEDOM = 5
_WORDS = {"cis": "its own copy number", "instability": "the samples' instability"}


def _model(data: Dataset) -> Model:
    design = data.samples.adjustment().design()
    return Model.of(data.samples.strata()).given(design.covariates[:, np.argsort(design.order)])


def plan_trans(options: TransOptions, loader: Loader) -> Callable[[], Outcome]:
    plan, (data, copy_number) = loader.plan, read_loci(Cohort.read(options, loader), options)
    model, adjusted = _model(data), [_WORDS[name] for name in options.adjust if name != "none"]
    if (spare := model.freedom - 1 - len(adjusted) - _LEAST_FREEDOM) < 0:
        raise InputError(
            f"{counted(len(model.strata), 'sample')} are too few: with what is regressed out, "
            f"{len(model.strata) - spare:,} are needed. Use more samples, or fewer strata and covariates."
        )
    given = " and ".join([*adjusted, *options.covariates])
    within = f" within the strata of {options.strata}" * bool(options.strata)
    plan.note(
        f"Testing each gene against the loci of other chromosomes{f', given {given},' * bool(given)} in "
        f"{counted(len(model.strata), 'sample')}, with {counted(options.permutations, 'shuffle')}{within}."
    )
    if 1 / (options.permutations + 1) >= HIT_Q:
        plan.narrator.caution(f"With so few shuffles, no hotspot can reach p < {HIT_Q}. Raise --permutations.")
    scanner = Scanner(
        expression=data.matrices["expression"].values,
        transform=CORRELATIONS[options.statistic].expression,
        chromosome=copy_number.gene_chromosome,
        is_ambiguous=data.is_ambiguous,
        prepared=plan.derive(prepare, copy_number.measured, model, "instability" in options.adjust),
        own_locus=copy_number.own_locus if "cis" in options.adjust else None,
    )
    outputs = matrix_outputs(data, {})
    observed = plan.stage("scan", "Scanning", partial(scanner.observe, outputs), plan.chunks(len(data.genes)), Observed)
    thresholds = plan.derive(_thresholds, observed)
    plan.note(plan.derive(_missing_note, observed, len(model.strata)), observed)
    tally = plan_shuffles(plan, scanner, thresholds, options.permutations, options.seed)
    return _Run(data, options, copy_number, scanner, outputs, observed, tally, min(spare + 1, MOST_HOTSPOTS)).finish


def _thresholds(observed: Observed) -> Thresholds:
    if not (observed.status == Status.OK).any():
        need = "A gene needs a position, a locus on another chromosome, and values that vary in most samples."
        raise nothing_tested(observed.status, need)
    return Thresholds.of(observed)


def _missing_note(observed: Observed, n_samples: int) -> list[str]:
    gaps = n_samples - observed.n_samples[observed.status == Status.OK]
    note = f"Missing expression counts as the gene's middle: {counted(int(gaps.sum()), 'value')}"
    return [f"{note} in {counted(int((gaps > 0).sum()), 'tested gene')}."] * bool(gaps.any())


class _Stored(NamedTuple):
    n_loci: Summed


def _store(measured: Ref[Measured], array: Any, rows: slice) -> _Stored:
    array[rows] = measured.get().values[rows]
    return _Stored(np.array(rows.stop - rows.start))


@dataclass(frozen=True, eq=False)
class _Run:
    data: Dataset
    options: TransOptions
    copy_number: CopyNumber
    scanner: Scanner
    outputs: dict[str, Any]
    observed: Ref[Observed]
    tally: Ref[Tally]
    most_hotspots: int

    def _hotspots(self, observed: Observed, p_of_count: np.ndarray) -> list[tables.Hotspot]:
        """Take the strongest significant locus, regress it out, and scan again, until none is significant."""
        plan, found, counts, squares = self.data.plan, list[tables.Hotspot](), observed.counts, observed.squares
        while (is_significant := p_of_count[counts] < HIT_Q).any():
            if len(found) == self.most_hotspots:
                plan.narrator.caution(f"The search stopped at {counted(len(found), 'hotspot')}, and there are more.")
                break
            peak = int(np.where(is_significant, squares, -1).argmax())
            task = partial(self.scanner.peel, [*(hotspot.locus for hotspot in found), peak])
            stage = plan.stage("peel", "Finding hotspots", task, plan.chunks(len(observed.status)), Peeled)
            peeled = plan.compute(stage, keep=False)
            found.append(tables.Hotspot(peak, p_of_count[counts[peak]], peeled.target, peeled.score))
            counts, squares = peeled.counts, peeled.squares
        return found

    def finish(self) -> Outcome:
        data, plan, source, options = self.data, self.data.plan, self.copy_number, self.options
        tally, observed, atlas = plan.compute(self.tally), plan.compute(self.observed), plan.compute(source.atlas)
        note_infinite(data, int(observed.n_infinite))
        shape, dimensions = (len(atlas.chromosome), len(data.samples.ids)), ("locus", "sample")
        outputs = {**self.outputs, "copy_number": plan.output("copy_number", shape, float, dimensions)}
        storing = partial(_store, source.measured, outputs["copy_number"])
        plan.compute(plan.stage("store", "Storing the loci", storing, plan.chunks(shape[0]), _Stored))

        p_of_count = (1 + tally.maxima[::-1].cumsum()[::-1]) / (1 + options.permutations)
        loci = tables.loci_table(source.table(atlas), observed.counts, p_of_count)
        genes = tables.genes_table(data.genes, loci, observed, tally, options)
        outcome = ranked_outcome(data, genes, [options.statistic], outputs)
        outcome.output_dimensions = {"copy_number": dimensions}
        outcome.tables |= {
            "pairs": tables.pairs_table(genes, loci, observed, tally, options.permutations),
            "loci": loci,
        }
        outcome.tables |= tables.hotspot_tables(genes, loci, source.genome, self._hotspots(observed, p_of_count))
        outcome.arrays |= {
            "locus": SmallArray(loci["locus"].tolist(), ("locus",)),
            "own_locus": SmallArray(plan.compute(source.own_locus), ("gene",)),
            "instability": SmallArray(atlas.instability, ("sample",)),
        }
        missing = (shape[1] - observed.n_samples[observed.status == Status.OK]).sum()
        outcome.facts["counts"] |= {"loci": shape[0], "copy_number_gaps": atlas.n_gaps, "expression_gaps": int(missing)}
        outcome.facts |= {
            "copy_number_scale": plan.compute(source.scale),
            "build": source.genome.build,
            "hotspot_count": int(np.count_nonzero(p_of_count >= HIT_Q)),
        }
        return outcome
