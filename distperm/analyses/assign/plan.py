"""The plan of `assign`: line the genes up with the model's cohort, then preprocess and place each sample alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.assign.options import AssignOptions
from distperm.analyses.subtypes.result import Subtypes
from distperm.analyses.subtypes.stored_model import stored_classifier
from distperm.data.cohort import Cohort
from distperm.data.dataset import Dataset
from distperm.data.fitted import lacking_fits, needs_all_genes, repeat_steps, stored_fits
from distperm.data.loader import Loader
from distperm.data.passes import by_samples, reorder, tile
from distperm.errors import InputError, examples
from distperm.inputs.genes.ids import match_genes
from distperm.inputs.genes.table import numbered
from distperm.options.base import flag
from distperm.options.syntax import Term, parse_step
from distperm.runs.outcome import Outcome, SmallArray
from distperm.runtime.records import Joined
from distperm.stats.clustering.placement import LEAST_FOUND, Classifier

_LEAST_OF_ALL_GENES = 0.8


class _Placements(NamedTuple):
    memberships: Joined
    distance: Joined
    status: Joined
    scores: Joined
    n_genes: Joined


@dataclass(frozen=True)
class _Place:
    """Takes a strip of samples."""

    steps: list[Term]
    fits: dict[str, np.ndarray]
    rows: np.ndarray
    classifier: Classifier

    def __call__(self, strip: np.ndarray) -> _Placements:
        samples = [repeat_steps(self.steps, self.fits, sample.copy())[self.rows] for sample in strip]
        placed = [(*self.classifier.place(sample), (~np.isnan(sample)).sum()) for sample in samples]
        return _Placements(*map(np.array, zip(*placed, strict=True)))


def _read_model(options: AssignOptions) -> tuple[Subtypes, _Place]:
    model = Subtypes.read(options.subtypes) if isinstance(options.subtypes, str) else options.subtypes
    if not isinstance(model, Subtypes) or model.run["command"] != "subtypes":
        raise InputError("`assign` needs a result of `subtypes`, or its folder, and then the new samples' matrix.")
    if model.run["options"].get("model") != "mixture":
        raise InputError("A tree cannot place new samples. Run `subtypes` again, with --model mixture.")
    if "classifier" not in model.run:
        raise InputError("That result of `subtypes` found no classes, so there are none to assign.")
    earlier = model.run.get("source", model.run)["options"]
    steps, fits = list(map(parse_step, earlier["preprocess"])), stored_fits(model.arrays)
    if lacking := lacking_fits(steps, fits):
        raise InputError(
            f"The result of `outliers` behind these subtypes does not hold what {examples(lacking)} learnt from its "
            "cohort, so new samples cannot be treated alike. Run `subtypes` on the matrix itself, with --preprocess "
            f"{','.join(earlier['preprocess'])}."
        )
    if earlier["reference"] is not None and options.reference is None:
        raise InputError(
            f"The model's cohort was divided by a reference. Give the new samples' own, as {flag('reference')}."
        )
    return model, _Place(steps, fits, model.tables["model"]["row"].to_numpy(), stored_classifier(model))


def _find_genes(data: Dataset, known: pd.DataFrame, place: _Place) -> np.ndarray:
    """Give each of the cohort's genes its row among the new ones, and refuse too few."""
    name, ids = data.matrices["expression"].name, [genes["gene"].tolist() for genes in (known, data.genes)]
    if len(known) != len(data.genes) and all(own == numbered(len(own)) for own in ids):
        raise InputError(f"The rows have no ids, so {name} needs {len(known):,} of them, not {len(data.genes):,}.")
    rows = match_genes(known, data.genes).rows
    lacked = known["gene"].to_numpy()[place.rows[rows[place.rows] < 0]].tolist()
    found = f"Found {len(place.rows) - len(lacked):,} of the model's {len(place.rows):,} genes in {name}."
    found += f" Absent or repeated: {examples(lacked)}." if lacked else ""
    if len(lacked) > (1 - LEAST_FOUND) * len(place.rows):
        raise InputError(
            f"{found} It needs {LEAST_FOUND:.0%}. Its own ids are like {examples(ids[1][:3])}; if they are of another "
            "kind, add --annotation."
        )
    if (steps := needs_all_genes(place.steps)) and (rows >= 0).mean() < _LEAST_OF_ALL_GENES:
        raise InputError(
            f"The step {steps[0]} depends on all of a sample's genes, and {name} has only {(rows >= 0).sum():,} of the "
            f"{len(rows):,} of the model's cohort. Give at least {_LEAST_OF_ALL_GENES:.0%}, or run `subtypes` again on "
            "the genes that both have."
        )
    data.plan.note(found)
    return rows


def plan_assign(options: AssignOptions, loader: Loader) -> Callable[[], Outcome]:
    (model, place), plan = _read_model(options), loader.plan
    cohort = Cohort.read(options, loader)
    data = Dataset.of(cohort, cohort.everyone.apply_options()).preprocessed()
    rows = _find_genes(data, model.tables["input_genes"], place)
    if place.steps:
        plan.note(f"Each sample is preprocessed as the model's cohort was: {', '.join(map(str, place.steps))}.")
    lined_up = tile(plan, reorder(plan, data.matrices["expression"].values, rows))
    stage = by_samples(plan, "place", lined_up, place, _Placements)

    def finish() -> Outcome:
        placed, classes = plan.compute(stage), model.classes
        chosen = classes.iloc[np.nan_to_num(placed.memberships).argmax(axis=1)].reset_index(drop=True)
        samples = pd.DataFrame(
            {
                "sample": data.samples.ids,
                "subtype": chosen["subtype"].astype("string").where(placed.status == "ok"),
                "distinct": chosen["distinct"].astype("boolean").where(placed.status == "ok"),
                "status": placed.status,
                **{
                    f"membership_{name}": own
                    for name, own in zip(classes["subtype"], placed.memberships.T, strict=True)
                },
                "distance": placed.distance,
                "n_genes": placed.n_genes,
            }
        )
        cases = model.tables["scores"].iloc[:, : placed.scores.shape[1]]
        tables = {
            "samples": samples,
            "scores": pd.DataFrame(placed.scores, columns=cases.columns),
            "cohort": cases.assign(subtype=model.samples["subtype"]),
            "signatures": model.signatures,
        }
        facts = {
            "counts": {"samples": len(samples), "genes": len(place.rows), "found": int((rows[place.rows] >= 0).sum())},
            "classes": [{key: found[key] for key in ("subtype", "size", "distinct")} for found in model.run["classes"]],
            "steps": [*options.preprocess, *map(str, place.steps)],
            "source": {"run_id": model.run.get("run_id")},
        }
        return Outcome(tables, facts, arrays={"sample": SmallArray(data.samples.ids, ("sample",))})

    return finish
