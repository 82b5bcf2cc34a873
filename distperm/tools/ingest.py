"""`distperm ingest`: convert a matrix once."""

from distperm.clusters import resources
from distperm.errors import InputError
from distperm.inputs.arrays.containers import copy_matrix
from distperm.inputs.genes.annotation import read_annotation
from distperm.inputs.matrices import open_matrix
from distperm.narration import Narrator, counted
from distperm.store.ledger import check_output_folder, is_zarr_file
from distperm.store.matrices import GENE_POSITIONS, GENE_TEXT
from distperm.store.paths import DRAFT, StorePath
from distperm.tools.options import IngestOptions

_ARRAYS = {"values", "sample", *GENE_TEXT, *GENE_POSITIONS}


def _check_replaceable(out: StorePath, *, overwrite: bool) -> None:
    check_output_folder(out, (), overwrite=True)
    names = [name for name in out.files() if not DRAFT.match(name)]
    # A store that lacks its root was cut short while it was being replaced.
    root = (out / "zarr.json").read_json() or {"attributes": {"distperm_kind": "matrix"}}
    is_ours = root.get("attributes", {}).get("distperm_kind") == "matrix"
    if not is_ours or not all(is_zarr_file(name, _ARRAYS) for name in names):
        raise InputError(f"{out} holds files that `distperm ingest` did not write. Choose another --out.")
    if names and not overwrite:
        raise InputError(f"{out} already exists. Add --overwrite to replace it.")


def ingest(options: IngestOptions, narrator: Narrator) -> None:
    out = StorePath.of(str(options.out))
    _check_replaceable(out, overwrite=options.overwrite)
    annotation = None if options.annotation is None else read_annotation(options.annotation)
    # The old store stays whole until the new one is, and a failed ingest leaves nothing.
    draft = out.draft("store")
    with out.removed_if_unused():
        try:
            matrix = open_matrix(options.file, "input", options, draft, annotation, resources.cores())
            if not draft.exists():
                copy_matrix(matrix, draft)
        except BaseException:
            draft.remove()
            raise
    # From here the draft may be the only copy, so it stays if the move fails.
    arrays = [name for name in draft.files() if name != "zarr.json"]
    (out / "zarr.json").remove()
    out.remove_files([name for name in out.files() if is_zarr_file(name, _ARRAYS)])
    for names in (arrays, ["zarr.json"]):  # The root goes last, since it marks a store as complete.
        out.move_files({f"{draft.name}/{name}": name for name in names})
    for note in matrix.notes:
        narrator.say(note)
    narrator.say(f"Wrote {out}: {counted(len(matrix.genes), 'gene')} in {counted(len(matrix.samples), 'sample')}.")
