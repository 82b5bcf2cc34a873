"""The options of the three analyses."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from distperm.options.base import Location, Mark, Names, OneOrMore, Options, Source, Sources, Text, as_list, comma_list
from distperm.options.matrices import MatrixOptions, with_prefix
from distperm.options.sheets import SampleOptions, SheetOptions
from distperm.options.syntax import RULES, parse_rule, usage

WEIGHTS = ("snr", "mean-difference", "welch", "rank-sum")
OUTLIER_STATISTICS = ("t", "copa", "os", "ort", "most", "lsoss")

Seed = Annotated[int, Field(ge=0, lt=2**63, description="Seed of all random draws.")]


def _choose(name: Any, choices: tuple[str, ...]) -> str:
    if str(name).lower() not in choices:
        raise ValueError(f"{name!r} is not one of {', '.join(choices)}")
    return str(name).lower()


def _outlier_statistics(value: Any) -> list[str]:
    names = [_choose(name, (*OUTLIER_STATISTICS, "all")) for name in comma_list(value) or [""]]
    return list(OUTLIER_STATISTICS if "all" in names else dict.fromkeys(names))


OutlierStatistics = Annotated[list[str], BeforeValidator(_outlier_statistics)]


class Running(Options):
    """Where and how a job runs. None of this changes its result."""

    command: ClassVar[str]

    out: Location = Field(None, description="Folder or URL for the result.")
    cluster: Any = Field(
        None,
        description="threads (the default; opens no port), processes, a scheduler's address, a YAML file or, "
        "in Python, a Dask cluster.",
    )
    workers: int | None = Field(None, ge=1, description="How many; by default the cores that this job was given.")
    scratch: Location = Field(None, description="Place for working arrays that all workers see; by default in out.")
    chunk_genes: int | None = Field(None, ge=1, description="Genes per task; by default from the samples and memory.")
    overwrite: bool = Field(False, description="Replace a result of other inputs or options.")
    history: bool = Field(False, description="Keep earlier runs beside a new one, and write what changed.")
    keep_runs: int | None = Field(None, ge=1, description="With history: how many runs to keep; by default all.")
    no_report: bool = Field(False, description="Do not draw report.html.")
    dry_run: bool = Field(False, description="Check the inputs and print the plan, but test nothing.")
    quiet: bool = Field(False, description="Print errors only.")

    @property
    def reads_matrix_files(self) -> bool:
        return False


class Testing(SampleOptions, MatrixOptions, Running):
    """What `explain` and `outliers` share."""

    expression: Annotated[Sources, Mark.ARGUMENT] = Field(min_length=1, description="One or more expression matrices.")
    annotation: Source = Field(None, description="Gene symbols and positions: TSV, BED, GTF, refFlat or probeMap.")
    alternative: Literal["greater", "less", "two-sided"] | None = Field(
        None, description="By default greater; less for a rule that labels low values; two-sided with by_column."
    )
    min_group: int = Field(2, ge=1, description="Samples that a gene needs in each group.")
    method: Literal["auto", "fixed"] = Field(
        "auto", description="auto enumerates, samples and estimates tails; fixed gives every gene the same draws."
    )
    permutations: int = Field(10_000, ge=1, le=10**9, description="Draws per gene; with auto, before a tail estimate.")
    tail_depth: int = Field(12, ge=6, le=1000, description="copa, ort, most and lsoss resolve p down to 10^-N.")
    seed: Seed = 0
    fdr: Literal["bh", "by", "discrete"] = Field("bh", description="How q-values are computed.")
    fwer: bool = Field(False, description="Add p_fwer: max-T for t with no gaps or covariates, else Holm.")

    @property
    def reads_matrix_files(self) -> bool:
        limits = [*self.quality_mask, *getattr(self, "by_quality_mask", [])]
        single = [getattr(self, name, None) for name in ("reference", "by_reference")]
        sources = [
            *self.expression,
            *as_list(getattr(self, "by", None)),
            *single,
            *(matrix for limit in limits for matrix in limit.matrices),
        ]
        return any(isinstance(source, str) for source in sources)


_ByOptions = with_prefix("by_", "the explanatory matrix")


class ExplainOptions(Testing, _ByOptions):  # type: ignore[misc, valid-type]
    """Find the genes whose expression follows an explanatory measurement, such as their copy number."""

    command = "explain"

    by: OneOrMore = Field(None, description="Explanatory matrix, segments or MAF. Several files are joined.")
    by_column: str | None = Field(None, description="Sheet column to use for all genes, instead of by.")
    label: Annotated[str, AfterValidator(lambda rule: str(parse_rule(rule)))] | None = Field(
        None, description=f"Who is in group 1: {usage(RULES)}. By default top:0.05, or what suits discrete calls."
    )
    neutral: tuple[float, float] | None = Field(None, description="LOW:HIGH. Group 0 is only the values in this range.")
    statistic: Annotated[
        str | Callable[..., Any], BeforeValidator(lambda name: name if callable(name) else _choose(name, WEIGHTS))
    ] = Field("snr", description=f"{', '.join(WEIGHTS)}; in Python also a function of (group1, group0, axis).")
    keep_suspect_samples: bool = Field(False, description="Go on although a sample's explanatory values look broken.")

    @field_validator("neutral", mode="before")
    @classmethod
    def _range(cls, value: Any) -> Any:
        if value is None:
            return None
        ends = value.split(":") if isinstance(value, str) else as_list(value)
        if len(ends) == 2:
            ends = [limit if end in (None, "") else end for end, limit in zip(ends, ("-inf", "inf"), strict=True)]
        if len(ends) != 2 or not float(str(ends[0])) <= float(str(ends[1])):
            raise ValueError("write it as LOW:HIGH, with LOW at most HIGH")
        return ends

    @model_validator(mode="after")
    def _one_explanatory(self) -> Self:
        if (self.by is None) == (self.by_column is None):
            raise ValueError("Give either --by, an explanatory matrix, or --by-column, a column of the sample sheet")
        if self.by_column and (self.by_quality_mask or self.by_reference is not None):
            raise ValueError("by_reference and by_quality_mask need a matrix in --by")
        return self


class OutliersOptions(Testing):
    """Find the genes that are activated in only some of the cases."""

    command = "outliers"

    group: str = Field(description="Sheet column that tells cases from controls.")
    case: Text = Field(description="Its value for the cases; VALUE,VALUE means either.")
    control: Text | None = Field(None, description="Its value or values for the controls; by default all others.")
    statistic: OutlierStatistics = Field(["lsoss"], description=f"Any of {','.join(OUTLIER_STATISTICS)}, or all.")
    copa_quantile: float = Field(0.9, gt=0, le=1, description="The quantile of the cases that copa takes.")
    min_group: int = Field(2, ge=2, description="Samples that a gene needs in each group.")
    show_columns: Names = Field([], description="Sheet columns to keep in the result, for subtypes.")


class SubtypesOptions(SheetOptions, Running):
    """Find the classes of cases that share their outlier genes."""

    command = "subtypes"

    outliers: Annotated[Source, Mark.ARGUMENT] = Field(description="A result of the outliers analysis.")
    statistic: Annotated[str, BeforeValidator(lambda name: _choose(name, OUTLIER_STATISTICS))] | None = Field(
        None, description="Whose calls to use; by default lsoss, or the only one in the result."
    )
    max_p: float | None = Field(None, gt=0, le=1, description="Use the genes with a p-value below this; 0.05 if unset.")
    max_q: float | None = Field(None, gt=0, le=1, description="Select genes by q-value instead.")
    bootstraps: int = Field(5000, ge=1, le=10**7, description="Resamples of the genes, for the subtrees' support.")
    shuffles: int = Field(500, ge=40, le=10**6, description="Null data sets behind each of the two p-values.")
    show_columns: Names = Field([], description="Sheet columns to draw beside the tree and count per class.")
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_selection(self) -> Self:
        if self.max_p is not None and self.max_q is not None:
            raise ValueError("Give --max-p or --max-q, not both")
        return self


ANALYSES: dict[str, type[Running]] = {
    model.command: model for model in (ExplainOptions, OutliersOptions, SubtypesOptions)
}
