"""Choosing the results of a study that are worth a search for gene sets."""

from typing import Any

from distperm.store.paths import StorePath
from distperm.tools.study.steps import Steps

_MOST_HOTSPOTS, _MOST_SUBTYPES = 3, 6


def add_enrichment(steps: Steps, results: dict[str, Any], sets: list[str]) -> None:
    """Ask which pathways go with the first hotspots and with the subtypes, since those are long lists of genes."""
    if not sets:
        steps.skip("enrich", "It needs gene sets. Add --sets with a GMT file, such as MSigDB's Hallmark collection.")
        return
    steps.defaults["sets"] = [StorePath.of(path).url for path in sets]
    before = len(steps.analyses)
    if trans := results.get("trans"):
        for number, locus in enumerate(trans.hotspots["locus"][:_MOST_HOTSPOTS], 1):
            steps.add(f"enrich-hotspot-{number}", "enrich", result="trans", locus=str(locus))
    if subtypes := results.get("subtypes"):
        classes = subtypes.classes.sort_values("size", ascending=False, kind="stable")["subtype"]
        # A lone class has none to be compared with, and of two, each is the mirror of the other.
        for name in sorted(classes.head(_MOST_SUBTYPES if len(classes) > 2 else len(classes) // 2)):
            steps.add(f"enrich-subtype-{name}", "enrich", result="subtypes", subtype=str(name))
    if len(steps.analyses) > before:
        return
    if "cis" in results:
        steps.add("enrich", "enrich", result="cis")
    else:
        steps.skip("enrich", "There is no hotspot, no subtype and no result of cis to find gene sets for.")
