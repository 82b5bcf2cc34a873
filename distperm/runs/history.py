"""Deciding, from the runs in a folder, whether to compute, what to resume, and what a commit may delete."""

from functools import cached_property

from distperm.errors import InputError, examples
from distperm.options.running import Running
from distperm.runs.identity import Identity
from distperm.store.arrays import FORMAT
from distperm.store.folder import ResultFolder, read_record


class History:
    """The runs of a folder as one command sees them. Make it while holding the folder's lease."""

    def __init__(self, folder: ResultFolder, identity: Identity, options: Running) -> None:
        self.folder, self._identity, self._options = folder, identity, options
        self.current = folder.recover()
        if self.current:
            folder.tidy(self.current)
        self._matches = bool(self.current and self.current["fingerprint"] == identity.fingerprint)
        self._is_whole = bool(
            self.current and self._matches and folder.is_whole(self.current, read_all=options.overwrite)
        )

    def is_up_to_date(self) -> bool:
        """Tell whether the current run provably is this one, and refuse if it may not be replaced."""
        if self.current is None or self._options.overwrite or self._options.history or self._is_whole:
            return self._is_whole and self._identity.is_certain
        if self._matches:
            raise InputError(f"The result in {self.folder.place} has lost files. Add --overwrite to compute it again.")
        changed = [
            name for name, value in self._identity.options.items() if self.current["identity"].get(name, value) != value
        ]
        difference = f"differs in {examples(changed)}" if changed else "is from another version of the methods"
        raise InputError(
            f"{self.folder.place} holds a result that {difference}. "
            "Add --overwrite to replace it or --history to keep both, or choose another --out."
        )

    def is_repeat(self, run_id: str) -> bool:
        """Tell whether a run that had to be computed to be sure gave the current result again."""
        return bool(self.current and self._is_whole and self.folder.hold_the_same(run_id, self.current["run_id"]))

    def choose_run(self) -> str:
        """Give the unfinished run to resume, or begin one."""
        found = None
        for run_id, plan in self.folder.unfinished().items():
            matches = plan["fingerprint"] == self._identity.fingerprint
            if matches and self._identity.is_certain:
                found = run_id
            elif matches or self._options.overwrite or not self.folder.has_checkpoints(run_id):
                self.folder.discard(run_id)
            elif not self._options.history:
                cause = (
                    "whose inputs or options differ from these" if plan["format"] == FORMAT else "of an earlier version"
                )
                raise InputError(
                    f"{self.folder.place} holds an unfinished run {cause}. "
                    "Add --overwrite to start afresh, or choose another --out."
                )
        return found or self.folder.begin(self._identity.fingerprint, self._identity.inputs)

    @cached_property
    def is_kept(self) -> bool:
        """Whether the folder keeps a history. Format 1 did not record that, but only then kept runs or inputs."""
        records = [self.current, *(read_record(self.folder.run(run_id)) for run_id in self.folder.finished()[-1:])]
        return self._options.history or any(
            record.get("history", record["earlier_runs"] or record["ingested"]) for record in records if record
        )

    def split(self) -> tuple[list[str], list[str]]:
        """Give the earlier runs that stay, and those that the new one replaces.

        `overwrite` replaces the current run alone, and only where no history is kept. There `keep_runs` decides.
        """
        options, earlier = self._options, self.folder.finished()
        replaced = [self.current["run_id"]] if self.current and options.overwrite and not self.is_kept else []
        earlier = [run_id for run_id in earlier if run_id not in replaced]
        if options.keep_runs:
            surplus = max(len(earlier) + 1 - options.keep_runs, 0)
            return earlier[surplus:], [*replaced, *earlier[:surplus], *self.folder.unfinished()]
        return earlier, replaced
