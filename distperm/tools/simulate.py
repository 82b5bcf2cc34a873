"""A simulated cohort whose right answers are known."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import numpy as np
import pandas as pd

from distperm.runtime.sizes import slices
from distperm.store.ledger import Ledger, check_output_folder
from distperm.store.paths import StorePath
from distperm.store.tables import to_tsv
from distperm.tools.options import SimulateOptions
from distperm.tools.planted.effect import AMPLICON_HEIGHT, Effect, amplified_in
from distperm.tools.planted.gene_sets import gene_sets
from distperm.tools.planted.hotspot import plant_hotspot
from distperm.tools.planted.methylation import plant_methylation
from distperm.tools.planted.segments import plant_segments

CLASSES = ("A", "B", "C")
_AMPLICON_GENES = 20
_BLOCK_CELLS = 1 << 20
_PROFILES = {
    "expression.tsv": ("MRNA_EXPRESSION", "LOG2-VALUE"),
    "segments.seg": ("COPY_NUMBER_ALTERATION", "SEG"),
    "copy_number.tsv": ("COPY_NUMBER_ALTERATION", "LOG2-VALUE"),
    "methylation.tsv": ("METHYLATION", "CONTINUOUS"),
    "samples.tsv": ("CLINICAL", "SAMPLE_ATTRIBUTES"),
}


@dataclass(frozen=True)
class Simulation:
    """Two thirds of the samples are tumours, in three classes that each activate 2% of the genes.

    A quarter of the runs of 20 genes are amplified in some tumours, and there half of the genes respond.
    """

    options: SimulateOptions
    genes: pd.DataFrame
    samples: pd.DataFrame
    effects: list[Effect]

    @classmethod
    def plan(cls, options: SimulateOptions) -> "Simulation":
        rng, index = np.random.default_rng(options.seed), np.arange(options.genes)
        amplicon = index // _AMPLICON_GENES
        is_amplified = (rng.permutation(amplicon[-1] + 1) % 4 == 0)[amplicon]
        signature = np.full(options.genes, "", object)
        chosen = rng.choice(index[~is_amplified], 3 * (options.genes // 50), replace=False)
        signature[chosen] = np.resize(CLASSES, len(chosen))
        chromosome = index * 22 // options.genes
        start = 1 + 100_000 * (index - np.searchsorted(chromosome, chromosome))
        genes = {
            "gene": [f"G{number + 1:0{len(str(options.genes))}d}" for number in index],
            "chromosome": chromosome + 1,
            "start": start,
            "end": start + 30_000,
            "amplicon": np.where(is_amplified, amplicon, -1),
            "follows_copy_number": is_amplified & (rng.random(options.genes) < 0.5),
            "outlier_in": signature,
        }
        tumours, normals = options.samples - options.samples // 3, options.samples // 3
        samples = {
            "sample": [f"S{number + 1:0{len(str(options.samples))}d}" for number in range(options.samples)],
            "status": ["tumour"] * tumours + ["normal"] * normals,
            "planted_class": [*rng.permutation(np.resize(CLASSES, tumours)), *[""] * normals],
        }
        table, sheet = pd.DataFrame(genes), pd.DataFrame(samples)
        segments = plant_segments(table, sheet, options.seed)
        table, effects = table.assign(**segments.answers), list[Effect]([segments])
        # Each takes the genes with the answers so far, the samples and the seed.
        for plant in plant_methylation, partial(plant_hotspot, segments):
            effects.append(plant(table, sheet, options.seed))
            table = table.assign(**effects[-1].answers)
        return cls(options, table, sheet, effects)

    def blocks(self) -> Iterator[dict[str, pd.DataFrame]]:
        """Yield each matrix, a block of genes at a time."""
        seed, n = self.options.seed, len(self.samples)
        classes, gain = self.samples["planted_class"].to_numpy(str), np.random.default_rng([seed, 1]).normal(0, 0.3, n)
        for rows in slices(len(self.genes), max(_BLOCK_CELLS // n, 1)):
            genes, rng = self.genes[rows], np.random.default_rng([seed, 2, rows.start])
            shape = len(genes), n
            draws = {run: amplified_in(run, classes != "", seed) for run in set(genes["amplicon"])}
            amplified = np.array([draws[run] for run in genes["amplicon"]])
            copy_number = rng.normal(0, 0.1, shape) + AMPLICON_HEIGHT * amplified
            activated = (genes["outlier_in"].to_numpy(str)[:, None] == classes) & (classes != "")
            expression = rng.normal(0, 0.5, shape) + activated * rng.uniform(2.5, 4, (len(genes), 1))
            expression += amplified * genes[["follows_copy_number"]].to_numpy() * rng.uniform(0.5, 1.5, (len(genes), 1))
            matrices = {"copy_number": copy_number}
            for effect in self.effects:
                shift, own = effect.block(rows)
                expression, matrices = expression + shift, matrices | own
            matrices = {"expression": expression + rng.normal(8, 1.5, (len(genes), 1)), **matrices}
            if self.options.two_colour:
                matrices["spot_area"] = np.where(rng.random(shape) < 0.02, 30, 120)
                for name, ratio in (("expression", expression), ("copy_number", copy_number)):
                    green = 2 ** rng.normal(10.5, 0.8, shape)
                    # A faint spot measures only background.
                    faint = rng.random(shape) < 0.02
                    for colour, signal in (("green", green), ("red", green * 2 ** (ratio + gain))):
                        matrices[f"{name}_{colour}"] = np.where(faint, rng.uniform(1, 99, shape), signal)
            yield {
                name: pd.DataFrame(
                    values.round(4), pd.Index(genes["gene"]), self.samples["sample"].tolist()
                ).reset_index()
                for name, values in matrices.items()
            }


def _meta_files() -> dict[str, bytes]:
    """Describe the files as cBioPortal would, so that `distperm study` takes the folder."""
    texts = {"study": "type_of_cancer: mixed\nname: A simulated cohort\n"}
    for name, (kind, datatype) in _PROFILES.items():
        texts[name.partition(".")[0]] = (
            f"genetic_alteration_type: {kind}\ndatatype: {datatype}\ndata_filename: {name}\n"
        )
    return {f"meta_{name}.txt": f"cancer_study_identifier: simulated\n{text}".encode() for name, text in texts.items()}


def simulate(options: SimulateOptions) -> list[str]:
    """Write the cohort, and return the files' names."""
    out, simulation = StorePath.of(str(options.out)), Simulation.plan(options)
    tables = {name: table for effect in simulation.effects for name, table in effect.tables().items()}
    tables |= {"genes.tsv": simulation.genes.drop(columns="amplicon"), "samples.tsv": simulation.samples}
    texts = {name: to_tsv(table) for name, table in tables.items()}
    texts["gene_sets.gmt"] = gene_sets(simulation.genes, options.seed)
    texts |= _meta_files()
    drafts: dict[str, StorePath] = {}
    try:
        with ExitStack() as stack:
            files: dict[str, BinaryIO] = {}
            for block in simulation.blocks():
                is_first = not files
                if is_first:
                    names = [f"{name}.tsv" for name in block]
                    check_output_folder(out, [*names, *texts], overwrite=options.overwrite)
                    out.fs.makedirs(out.path, exist_ok=True)
                    drafts = {name: out.draft(name) for name in names}
                    files = {name: stack.enter_context(out.fs.open(draft.path, "wb")) for name, draft in drafts.items()}
                for name, frame in block.items():
                    text = to_tsv(frame)
                    files[f"{name}.tsv"].write(text if is_first else text.partition(b"\n")[2])
        Ledger(out, "simulation").write({**drafts, **texts})
    finally:
        for draft in drafts.values():
            draft.remove()
    return [*drafts, *texts]
