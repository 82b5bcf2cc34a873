"""Running a study: survey it, run what it allows, and keep the config that does the same."""

import os
import sys
import tempfile
from contextlib import ExitStack
from typing import Any

from distperm.data.parsed import ParsedInputs
from distperm.errors import InputError, secrets_hidden
from distperm.inputs.gene_sets import read_gene_sets
from distperm.inputs.text.files import check_exists
from distperm.narration import Narrator
from distperm.options.running import Running
from distperm.report.paths import folder_remover
from distperm.store.ledger import Ledger
from distperm.store.paths import StorePath
from distperm.store.provenance import Listing, digest
from distperm.tools.config import Batch, check_config, load_config
from distperm.tools.options import StudyOptions
from distperm.tools.study.archive import unpack
from distperm.tools.study.enrichment import add_enrichment
from distperm.tools.study.profiles import Download, read_download
from distperm.tools.study.side_by_side import StudyRun
from distperm.tools.study.steps import GROUPS, Steps, plan_steps
from distperm.tools.study.survey import Survey
from distperm.urls import public_name
from distperm.version import VERSION

CONFIG = "study.yaml"


@secrets_hidden()
def study(folder: str | os.PathLike[str], **values: Any) -> dict[str, Any]:
    options = StudyOptions.check({"folder": folder, **values})
    return run_study(options, Narrator(None if options.quiet else sys.stderr))


def run_study(options: StudyOptions, narrator: Narrator) -> dict[str, Any]:
    if options.out is None:
        raise InputError("A study needs `out`, the folder for its results.")
    for path in filter(None, [options.folder, options.annotation, *options.sets]):
        check_exists(StorePath.of(path))
    with StudyRun.begin(options, narrator) as running, ExitStack() as stack:
        out = running.out
        home = StorePath.of(stack.enter_context(tempfile.TemporaryDirectory())) if options.dry_run else out
        download = _open(StorePath.of(str(options.folder)), out, home)
        ledger, record, stamp = Ledger(out, "study"), out / ".study.json", _stamp(download, options)
        is_edited = (out / CONFIG).exists() and bool(ledger.changed([CONFIG]))
        if stamp and record.read_json() == stamp and set(ledger.entries) <= set(out.children()):
            state = "which was edited, and stays as it is" if is_edited else "which holds what was chosen"
            narrator.say(f"The study and the options are unchanged. Running {out / CONFIG}, {state}.")
            batch = load_config((out / CONFIG).url, _overrides(options))
            running.run(batch)
            return running.finish(batch)
        if is_edited:
            raise InputError(
                f"{out / CONFIG} was edited, so it is not replaced. Start it with `distperm run`, or move it away to "
                "have the choices made afresh."
            )
        try:
            steps = _choose(download, options, running, home)
            batch = _run_steps(steps, options, running)
        except InputError:
            if not options.dry_run and not record.exists():
                running.parsed.keep_only(())
            raise
        for name, reason in steps.skipped.items():
            narrator.say(f"Skipped {name}: {reason}")
        if options.dry_run:
            narrator.say(f"== {CONFIG} ==\n{steps.text(home).decode()}")
        else:
            if record.exists() and running.has_only_bad_input:  # Such as a lack of --overwrite: the old page stays.
                running.raise_failures(batch)
            ledger.write({CONFIG: steps.text(out)})
            record.write_json(None if running.failures else stamp)
            narrator.say(f"The same analyses are in {out / CONFIG}, to edit and to start with `distperm run`.")
        return running.finish(batch)


def _open(given: StorePath, out: StorePath, home: StorePath) -> Download:
    if not given.is_folder():
        return read_download(home / "download", unpack(given, home / "download"))
    own = f"{out.url}/" if out != given and out.lies_in(given) else f"{out.url}/download/"
    return read_download(given, [name for name in given.files() if not (given / name).url.startswith(own)])


def _stamp(download: Download, options: StudyOptions) -> str | None:
    """Change whenever the choices could. It is None where that cannot be told, or the config would lack a secret."""
    given = [StorePath.of(path) for path in (options.annotation, *options.sets) if path]
    places = [*given, *(profile.place for profile in download.profiles if profile.place)]
    stamps = [Listing.of(place).stamp if public_name(place.url) == place.url else None for place in places]
    metas = [download.about, *(profile.meta for profile in download.profiles)]
    return digest([VERSION, options.seed, bool(options.annotation), stamps, metas]) if all(stamps) else None


def _overrides(options: StudyOptions) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in options.model_fields_set & Running.model_fields.keys()}
    return given | {"out": StorePath.of(str(options.out)).url}


def _choose(download: Download, options: StudyOptions, running: StudyRun, home: StorePath) -> Steps:
    say = running.narrator.say
    say(f"== {download.about['name']} ==")
    for path in options.sets:  # A fault in a file that the user named is an error, and is better met early.
        read_gene_sets(path)
    parsed = ParsedInputs(home) if options.dry_run else running.parsed
    survey = Survey(running.executor.on_threads(), parsed, options.annotation)
    steps = plan_steps(download, survey, options, home)
    shorten = folder_remover(
        {"options": [options.annotation, *(each.place.url for each in download.profiles if each.place)]}
    )
    steps.cautions = list(map(shorten, steps.cautions))
    for sentence in (*steps.notes, *(f"Warning: {caution}" for caution in steps.cautions)):
        say(sentence)
    if steps.groups:
        Ledger(home, "study").write({GROUPS: steps.groups})
    return steps


def _run_steps(steps: Steps, options: StudyOptions, running: StudyRun) -> Batch:
    """Run the analyses of the data, and then `enrich` on what they found."""

    def batch() -> Batch:
        for name, reason in running.refusals.items():
            steps.skip(name, folder_remover({"options": steps.document()})(reason))
        running.refusals.clear()
        if not steps.analyses:
            reasons = " ".join(f"{name}: {reason}" for name, reason in steps.skipped.items())
            raise InputError(f"The study allows no analysis. {reasons}")
        return check_config(steps.document(), (running.out / CONFIG).url, _overrides(options))

    running.is_trying, running.is_brief = True, not (options.dry_run or options.quiet)
    running.run(batch())
    if options.dry_run and options.sets:
        running.narrator.say("enrich will run on the hotspots and the subtypes that are found.")
    else:
        add_enrichment(steps, running.results, list(map(str, options.sets)))
        running.run(batch())
    return batch()
