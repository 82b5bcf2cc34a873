"""The tables and views of the peaks, which link genes to patients."""

import pandas as pd

from distperm.analyses.cis.locus_figure import locus_chart
from distperm.analyses.cis.peak_views import place_names
from distperm.analyses.cis.tracks import Loci
from distperm.comparison import page
from distperm.comparison.patients import PATIENT
from distperm.comparison.regions import HIT_Q
from distperm.narration import counted
from distperm.report.content import Column, Table, View

_DRAWN_PEAKS, _MOST_CARRIERS = 200, 200_000
_PEAK = Column("Peak", "Its number, by p and then by amplitude.", link="peak")
_KIND = Column("Kind", "Whether the DNA is gained or lost.")
_PLACE = Column("Place", "The peak's cytoband, or else its chromosome and megabase.")
FOCAL = {
    "focal_gain": Column("Focal gain", "How far short, strong gains go with high expression. Drivers score high."),
    "focal_loss": Column("Focal loss", "How far short, deep losses go with low expression."),
}


def _peaks(loci: Loci) -> pd.DataFrame:
    peaks = loci.result.tables["peaks"]
    return peaks.assign(place=place_names(peaks))


def peak_table(loci: Loci) -> Table:
    columns = {
        "peak": _PEAK,
        "kind": _KIND,
        "place": _PLACE,
        "p_value": Column("p", "How often chance would give so high a peak anywhere. It is at least 0.001.", "p"),
        "n_carriers": Column("Patients", "Those with a focal gain or loss there."),
        "n_genes": Column("Genes", "Those in the peak."),
        "candidates": Column("First candidates", "Up to 8 of its genes that follow their copy number.", "list", "gene"),
        "amplitude": Column("Amplitude", "The focal change past 0.3, averaged over all patients."),
        "start": Column("Start", "The first base of its genes."),
        "end": Column("End", "Their last base."),
    }
    caption = "Places where short, strong gains or losses recur, listed down to p = 0.25. Click one to see it."
    return Table("Focal peaks", _peaks(loci), columns, caption, "peaks.tsv")


def peak_gene_table(loci: Loci) -> Table:
    peaks, tests = _peaks(loci)[["peak", "kind", "place", "chromosome", "start", "end"]], loci.tests
    held = tests[tests["peak"].notna()].rename(columns={"peak": "first_peak"})
    rows = held.merge(peaks, on="chromosome", suffixes=("_gene", ""))
    is_own = rows["first_peak"] == rows["peak"]
    is_shared = (rows["first_peak"] < rows["peak"]) & rows["start_gene"].between(rows["start"], rows["end"])
    follows = (rows["q_value"] < HIT_Q) & (rows["score"] > 0)
    rows = rows.assign(peak_rank=rows["peak_rank"].where(is_own), follows=follows)[is_own | is_shared]
    rows = page.without_repeats(rows.sort_values(["peak", "peak_rank"], ignore_index=True))
    rank = "In the peak: candidates first, by amplitude and then by r. Empty for a gene ranked in an earlier peak."
    columns = {
        "peak_rank": Column("Rank", rank),
        **page.GENE,
        "peak": _PEAK,
        "kind": _KIND,
        "place": _PLACE,
        "follows": Column("Candidate", "Whether it follows its copy number.", words={True: "yes", False: "no"}),
        "score": Column("r", "The correlation of its expression with its copy number."),
        **{name: page.P_AND_Q[name] for name in ("log10_p", "q_value")},
        **FOCAL,
    }
    caption = "Every gene in a peak. Neighbours that share their gains and losses cannot be told apart."
    return Table("Genes in peaks, ranked as candidates", rows, columns, caption)


def carrier_table(loci: Loci) -> Table:
    carriers = loci.result.tables["carriers"]
    rows = carriers.head(_MOST_CARRIERS).merge(_peaks(loci)[["peak", "kind", "place"]], on="peak")
    columns = {
        "sample": PATIENT,
        "peak": _PEAK,
        "kind": _KIND,
        "place": _PLACE,
        "amplitude": Column("Amplitude", "The patient's focal change past 0.3, counting at most 2."),
        "start": Column("Start", "The first base of the genes in the patient's gain or loss."),
        "end": Column("End", "Their last base."),
    }
    caption = "The patients with a focal gain or loss at each peak."
    return Table("Who carries which peak", rows, columns, caption, "carriers.tsv", len(carriers))


def _in_words(peak: pd.Series, samples: int) -> str:
    return (
        f"{peak['n_carriers']:,} of {samples:,} patients {'has' if peak['n_carriers'] == 1 else 'have'} a focal "
        f"{peak['kind']} here. The peak holds {counted(peak['n_genes'], 'gene')}"
        + (
            f", and its first candidate is {peak['candidate']}."
            if peak["candidate"]
            else ", and no candidate. With no effect on expression, it may be an inherited variant or an artefact."
        )
        + f" With p of {HIT_Q} or more, it may well be chance." * bool(peak["p_value"] >= HIT_Q)
    )


def peak_views(loci: Loci) -> dict[tuple[str, str], View]:
    peaks, samples, views = _peaks(loci), len(loci.result.samples), {}
    tracks = loci.tracks([loci.find(number) for number in peaks["peak"].head(_DRAWN_PEAKS).tolist()])
    for at, (_, peak) in enumerate(peaks.iterrows()):
        number, drawn = peak["peak"], [locus_chart(loci.result, own) for own in tracks[at : at + 1]]
        command = f" This page draws {_DRAWN_PEAKS} peaks. For this one, run: distperm plot RESULT --peak {number}"
        text = _in_words(peak, samples) + f"{command} --out peak.pdf" * (not drawn)
        views["peak", str(number)] = View(f"Peak {number}: {peak['kind']} of {peak['place']}", drawn, text)
    return views
