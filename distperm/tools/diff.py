"""`distperm diff`: compare two results."""

from distperm.analyses.opening import open_result
from distperm.comparison.changes import are_comparable, compare, describe_changes
from distperm.comparison.result import Result
from distperm.errors import InputError, examples
from distperm.narration import Narrator
from distperm.store.paths import StorePath
from distperm.store.tables import to_tsv
from distperm.tools.options import DiffOptions


def diff(options: DiffOptions, narrator: Narrator) -> None:
    old, new = open_result(options.old), open_result(options.new)
    for result in (old, new):
        if not isinstance(result, Result):
            raise InputError(f"`diff` compares ranked gene tables, and a result of `{result.run['command']}` has none.")
    if not are_comparable(old.genes, new.genes):
        raise InputError(
            f"{options.old} ranks the genes by {examples(old.layers)}, and {options.new} by {examples(new.layers)}. "
            "Compare two results of one command, or two that have one ranking each."
        )
    changes = compare(old.genes, new.genes, options.max_q)
    if differing := [
        name for name, value in new.run["identity"].items() if old.run["identity"].get(name, value) != value
    ]:
        narrator.say(f"The runs differ in {examples(differing, 10)}.")
    narrator.say(f"From {options.old} to {options.new}: {describe_changes(changes, options.max_q)}")
    if len(changes):
        largest = changes.groupby("change").head(10).drop(columns=["log10_p_old", "log10_p_new"])
        ranks = {name: largest[name].astype("string").fillna("") for name in ("rank_old", "rank_new")}
        narrator.say(largest.assign(**ranks).to_string(index=False, float_format="{:.3g}".format, na_rep=""))
    if options.out is not None:
        if not StorePath.of(options.out).create(to_tsv(changes)):
            raise InputError(f"{options.out} already exists. Choose another --out.")
        narrator.say(f"The full list is in {options.out}.")
