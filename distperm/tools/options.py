"""The options of the commands that are not analyses."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from distperm.analyses.outliers.options import OutlierStatistics
from distperm.options.base import Location, Mark, Metavar, Options, Seed, Source, as_list, comma_list
from distperm.options.matrices import Reading
from distperm.options.running import Running
from distperm.stats.catalog import WITH_CALLS


class RunOptions(Running):
    """Run the analyses of a YAML file. Options given here override the file's."""

    config: Annotated[Location, Mark.ARGUMENT] = Field(description="The YAML file.")


class StudyOptions(Running):
    """Analyse a study from cBioPortal as far as its data allow, and write one page over the results."""

    folder: Annotated[Location, Mark.ARGUMENT] = Field(description="The study's folder, or its .tar.gz archive.")
    annotation: Annotated[Location, Metavar("FILE")] = Field(
        None, description="Gene positions, which trans, focal peaks and segments need: TSV, BED, GTF, GFF3 or refFlat."
    )
    sets: Annotated[list[Location], BeforeValidator(as_list), Mark.PATH, Mark.REPEATS, Metavar("GMT")] = Field(
        [], description="Gene sets for enrich: one or more GMT files."
    )
    seed: Seed = 0


class IngestOptions(Reading):
    """Convert a matrix to Zarr once, to use as any input."""

    file: Annotated[Source, Mark.ARGUMENT] = Field(description="A matrix, segments, a MAF, or a folder of samples.")
    out: Location = Field(description="The store to write, such as X.zarr.")
    annotation: Annotated[Source, Mark.TABLE] = Field(None, description="Gene positions, for a segment file.")
    overwrite: bool = Field(False, description="Replace an ingested store.")
    quiet: bool = Field(False, description="Print errors only.")


class SimulateOptions(Options):
    """Write a simulated cohort with known answers."""

    out: Location = Field(description="Folder for the files.")
    genes: int = Field(2000, ge=100, le=5_000_000, description="How many genes.")
    samples: int = Field(120, ge=12, le=200_000, description="How many samples; a third are normals.")
    seed: Seed = 0
    two_colour: bool = Field(False, description="Also write raw red and green intensities and spot areas.")
    overwrite: bool = Field(False, description="Replace what an earlier simulation wrote.")


class DemoOptions(Options):
    """Simulate a cohort with known answers, and run the analyses on it."""

    out: Location = Field("distperm-demo", description="Folder for the cohort and the results.")


class PowerOptions(Options):
    """Compare the outlier statistics by simulation, for your group sizes."""

    out: Location = Field(description="Folder for the table and the figure.")
    controls: int = Field(20, ge=2, le=10_000, description="How many controls.")
    cases: int = Field(20, ge=2, le=10_000, description="How many cases.")
    activated: Annotated[list[PositiveInt], BeforeValidator(comma_list)] = Field(
        [], description="k: how many cases a gene is activated in, as K,K. By default 10% to all of them."
    )
    shift: Annotated[list[Annotated[float, Field(allow_inf_nan=False)]], BeforeValidator(comma_list)] = Field(
        [2.0, 1.0], min_length=1, description="u: by how many SDs, as U,U."
    )
    genes: int = Field(20_000, ge=100, le=1_000_000, description="Null genes, and as many activated ones.")
    statistic: OutlierStatistics = Field(list(WITH_CALLS), description="The statistics to compare.")
    seed: Seed = 0
    overwrite: bool = Field(False, description="Replace the table and the figure of an earlier run.")

    @model_validator(mode="after")
    def _within_cases(self) -> Self:
        if max(self.activated, default=0) > self.cases:
            raise ValueError(f"A gene cannot be activated in {max(self.activated)} of {self.cases} cases")
        return self


class CompileOptions(Options):
    """Compile the kernels of all analyses, so that no later run has to."""

    out: Location = Field(None, description="A folder to name in DISTPERM_KERNELS; by default your own cache.")
    portable: bool = Field(False, description="For all CPUs with AVX2 or AVX-512, instead of this one's model.")
    workers: PositiveInt | None = Field(None, description="How many; by default the cores that this job was given.")
    quiet: bool = Field(False, description="Print errors only.")


class ReportOptions(Options):
    """Draw a result's report again."""

    result: Annotated[Source, Mark.ARGUMENT] = Field(description="A result folder.")


class DiffOptions(Options):
    """List the genes gained, lost and moved between two results."""

    old: Annotated[Source, Mark.ARGUMENT] = Field(description="A result folder, or one of its runs.")
    new: Annotated[Source, Mark.ARGUMENT] = Field(description="The same, for the later result.")
    max_q: float = Field(0.05, gt=0, le=1, description="A gene is a hit below this q-value.")
    out: Annotated[Location, Metavar("FILE")] = Field(None, description="A new TSV file for the full list.")
