"""The commands. Each imports what it needs when it runs, so `--help` is instant."""

import gc
import io
import signal
import sys
from collections.abc import Callable
from typing import Any

import click

from distperm.analyses import ANALYSES
from distperm.cli.parameters import ModelCommand, given_values
from distperm.errors import DistpermError, InputError, secrets_hidden
from distperm.narration import Narrator, printable
from distperm.options.base import Options
from distperm.options.running import Running
from distperm.tools import options as tools
from distperm.tools.plot_options import PlotOptions
from distperm.version import VERSION

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(VERSION, prog_name="distperm")
def cli() -> None:
    """Permutation tests for cancer genomics. Start with `distperm demo`, or with `distperm study` on a download."""


def command(name: str, model: type[Options], *required: str) -> Callable[[Callable[[Any, Narrator], Any]], Any]:
    def register(action: Callable[[Any, Narrator], Any]) -> Any:
        def callback(**values: Any) -> None:
            options = model.check(given_values(model, values))
            action(options, Narrator(None if getattr(options, "quiet", False) else sys.stdout))

        cli.add_command(ModelCommand(name, model, callback, required))
        return action

    return register


def _analyse(options: Running, narrator: Narrator) -> None:
    from distperm.runs.lifecycle import run_alone

    run_alone(ANALYSES[options.command], options, narrator)


for _name, _analysis in ANALYSES.items():
    command(_name, _analysis.options, "out")(_analyse)


def _run(config: str, **values: Any) -> None:
    from distperm.tools.batch import run_batch
    from distperm.tools.config import load_config

    batch = load_config(config, given_values(Running, values))
    run_batch(batch, Narrator(None if batch.shared.quiet else sys.stdout))


cli.add_command(ModelCommand("run", tools.RunOptions, _run))


@command("study", tools.StudyOptions, "out")
def _study(options: tools.StudyOptions, narrator: Narrator) -> None:
    from distperm.tools.study.running import run_study

    run_study(options, narrator)


@command("ingest", tools.IngestOptions)
def _ingest(options: tools.IngestOptions, narrator: Narrator) -> None:
    from distperm.tools.ingest import ingest

    ingest(options, narrator)


@command("simulate", tools.SimulateOptions)
def _simulate(options: tools.SimulateOptions, narrator: Narrator) -> None:
    from distperm.tools.simulate import simulate

    names = ", ".join(name for name in simulate(options) if not name.startswith("meta_"))
    narrator.say(f"Wrote {names} to {options.out}. The sheet and genes.tsv hold the answers.")
    narrator.say("With the meta files beside them, `distperm study` takes the folder.")


@command("demo", tools.DemoOptions)
def _demo(options: tools.DemoOptions, narrator: Narrator) -> None:
    from distperm.tools.demo import demo

    demo(options, narrator)


@command("power", tools.PowerOptions)
def _power(options: tools.PowerOptions, narrator: Narrator) -> None:
    from distperm.tools.power import power

    power(options, narrator)


@command("compile", tools.CompileOptions)
def _compile(options: tools.CompileOptions, narrator: Narrator) -> None:
    from distperm.tools.compiling import compile_kernels

    compile_kernels(options, narrator)


@command("report", tools.ReportOptions)
def _report(options: tools.ReportOptions, narrator: Narrator) -> None:
    from distperm.analyses.opening import open_result
    from distperm.runs.folder_run import write_report

    narrator.say(f"Wrote {write_report(open_result(options.result))}.")


@command("plot", PlotOptions)
def _plot(options: PlotOptions, narrator: Narrator) -> None:
    from distperm.tools.plot import plot

    plot(options, narrator)


@command("diff", tools.DiffOptions)
def _diff(options: tools.DiffOptions, narrator: Narrator) -> None:
    from distperm.tools.diff import diff

    diff(options, narrator)


def _interrupt(*_: Any) -> None:
    """Unwind as Ctrl-C does, so that clusters are torn down. A second signal ends the process at once."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    raise KeyboardInterrupt


def run_command(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    try:
        with secrets_hidden():
            try:
                cli.main(arguments, "distperm", standalone_mode=False)
            except click.ClickException as error:
                error.show(usage := io.StringIO())
                click.echo(printable(usage.getvalue()), err=True, nl=False)
                return 2
    except click.Abort:
        message, status = "Interrupted. Run the same command again to resume.", 1
    except DistpermError as error:
        message, status = str(error), 2 if isinstance(error, InputError) else 1
    except Exception as error:
        if not isinstance(error, OSError | MemoryError) and not type(error).__module__.startswith(
            ("botocore", "aiohttp")
        ):
            raise
        message, status = f"{type(error).__name__}: {error}. Once that is mended, the same command resumes.", 1
    else:
        return 0
    click.echo(f"Error: {printable(message)}", err=True)
    return status


def main() -> None:
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # nohup's choice stands.
            signal.signal(number, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Batch jobs often run in an ASCII locale.
    # Imports make many objects that live to the end, and the collector would keep walking them, at exit too.
    gc.set_threshold(100_000)
    status = run_command()
    gc.freeze()
    sys.exit(status)
