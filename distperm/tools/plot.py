"""`distperm plot`: one figure, for a paper."""

from dataclasses import replace

from distperm.analyses.opening import open_result
from distperm.errors import InputError
from distperm.narration import Narrator
from distperm.report.drawing import draw, to_bytes
from distperm.store.paths import StorePath
from distperm.tools.plot_options import PlotOptions

_MM_PER_INCH = 25.4


def plot(options: PlotOptions, narrator: Narrator) -> None:
    result, out, where = open_result(options.result), StorePath.of(str(options.out)), options.region or options.peak
    if out.is_folder() or (out.exists() and not options.overwrite):
        raise InputError(f"{out} already exists. Choose another --out or, for a file, add --overwrite.")
    figure = options.figure or ("locus" if where else "genes" if options.gene else "running-sums" * bool(options.set))
    if not figure:
        raise InputError(f"Give --gene, --region, or --figure with one of {', '.join(result.figures)}.")
    lists = {"genes": options.gene, "label": options.label, "sets": options.set}
    choices = {name: names or None for name, names in lists.items()}
    chart = result.chart(figure, where=where, statistic=options.statistic, cause=options.cause, **choices)
    chart = replace(chart, width=options.width / _MM_PER_INCH) if options.width else chart
    out.write(to_bytes(draw(chart), options.format, options.dpi))
    narrator.say(f"Wrote {out}. {chart.caption}")
