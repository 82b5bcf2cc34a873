"""What to say when two inputs' ids do not meet, or a column may be no sample."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile

from distperm.errors import InputError, examples
from distperm.inputs.samples.ids import bare_id, match_samples
from distperm.inputs.sheets.table import Sheet
from distperm.options.sheets import SheetOptions
from distperm.store.matrices import Matrix


def no_match(
    what: str, left: Matrix, left_ids: Sequence[str], right: Matrix | Sheet, right_ids: Sequence[str]
) -> InputError:
    """Show ids from both sides, and point out a file that looks transposed, or ids that differ by an affix."""
    hint = ""
    if isinstance(right, Matrix) and set(left.samples) & set(right.genes["gene"]):
        hint = " One file looks transposed: add --by-samples-in-rows or --samples-in-rows."
    elif set(left.genes["gene"]) & set(right.samples if isinstance(right, Matrix) else right_ids):
        hint = f" {left.name} looks transposed: add --samples-in-rows."
    elif not left.has_ids or not getattr(right, "has_ids", True):
        hint = " A bare array has no ids: put it in a DataFrame."
    elif what == "samples" and (affixes := _affixes_between(left_ids, right_ids)):
        hint = f" If they are the same samples, add --id-affixes={shlex.quote(','.join(affixes))}."
    return InputError(
        f"No {what} in common: {left.name} has {examples(left_ids, 3)}, and {right.name} has "
        f"{examples(right_ids, 3)}.{hint}"
    )


def _affixes_between(left: Sequence[str], right: Sequence[str]) -> list[str]:
    """Find the fewest starts and ends, each shared by one side's ids, without which the two sides meet."""

    def shared_start(ids: Iterable[str]) -> str:
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*ids, strict=False))
        whole_words = re.match(r".*[\W_]", "".join(letters[0] for letters in shared))
        return whole_words[0] if whole_words else ""

    starts = [shared_start(ids) for ids in (left, right)]
    ends = [shared_start(sample[::-1] for sample in ids)[::-1] for ids in (left, right)]
    for tried in (*zip(starts + ends), *zip(starts, ends, strict=True), starts, ends, starts + ends):
        affixes = list(dict.fromkeys(filter(None, tried)))
        if affixes and any(match_samples(left, right, SheetOptions.check({"id_affixes": affixes}))):
            return affixes
    return []


def refuse_rivals(name: str, unmatched: list[str], wanted: list[str], options: SheetOptions, prefix: str = "") -> None:
    """Refuse ids such as `S1_TPM` and `S1_FPKM`, of which each alone would meet one of the wanted ids."""
    by_bare_id = defaultdict(list)
    for sample in dict.fromkeys(unmatched):
        by_bare_id[bare_id(sample, tuple(options.id_affixes))].append(sample)
    shared = [] if options.exact_ids else [bare for bare, rivals in by_bare_id.items() if len(rivals) > 1]
    for bare, found in zip(shared, match_samples(shared, wanted, options), strict=True):
        if found:
            raise InputError(
                f"In {name}, each of {examples(by_bare_id[bare])} could be the sample {wanted[found[0]]!r}. Leave out "
                f"all but one column for each sample, with --{prefix}ignore-columns, or use the full ids in both."
            )


def refuse_suspects(matrix: Matrix, selected: Iterable[str], prefix: str = "") -> None:
    """Refuse the selected columns whose values look like annotation."""
    if suspects := [sample for sample in dict.fromkeys(selected) if sample in matrix.suspect_columns]:
        reasons = "; ".join(f"{sample!r}, as {matrix.suspect_columns[sample]}" for sample in suspects[:5])
        names = shlex.quote(",".join(suspects))
        raise InputError(
            f"{matrix.name} has columns that may be no samples: {reasons}. Add --{prefix}ignore-columns {names} "
            f"to leave them out, or --{prefix}keep-columns {names} if they are samples."
        )
