"""A sheet gives the same values in every layout, and nothing in doubt becomes a control or a stratum."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from conftest import assert_same

import distperm
from distperm.inputs.sheets.reading import read_sheet
from distperm.options.sheets import SheetOptions

PLACEHOLDERS = [
    "",
    "NA",
    "'--",
    "--",
    "Not Reported",
    "[Not Available]",
    "unknown",
    "not_collected",
    "#N/A",
    "'--, '--",
]
LEVELS = ["Stage I", "Stage II, NOS", "ER+", "-", "None", "naïve", 'a "b"', "ratio 1:2"]


def values_of(sources, ids, columns, **options):
    sheet = read_sheet(SheetOptions(samples=sources, **options))
    sheet = sheet.take(ids, sheet.rows_of(ids)[0])
    return {column: sheet.column(column).tolist() for column in columns}


def as_tables(layout, tidy, rng):
    """Give the rows of each file that holds the tidy sheet in this layout."""
    written = tidy.map(lambda cell: cell or rng.choice(PLACEHOLDERS))

    def rows(frame):
        return [list(frame.columns), *frame.sample(frac=1, random_state=rng).to_numpy().tolist()]

    samples, patients = written[["sample", "patient", "site"]], written[["patient", "stage"]].drop_duplicates("patient")
    match layout:
        case "plain":
            return [rows(written)]
        case "lanes":
            lanes = [written.assign(lane=str(n)).rename(columns={"sample": "library"}) for n in range(3)]
            return [rows(pd.concat([*lanes[:2], lanes[2].assign(stage="'--")])[["lane", "stage", "library", "site"]])]
        case "cohorts":
            return [rows(written[:5]), rows(written.iloc[5:, ::-1])]
        case "cbioportal":
            frames = [
                samples.set_axis(["SAMPLE_ID", "PATIENT_ID", "SITE"], axis=1),
                patients.set_axis(["PATIENT_ID", "STAGE"], axis=1),
            ]
            return [[["#" + frame.columns[0], *frame.columns[1:]], *rows(frame)] for frame in frames]
        case "gdc":
            clinical = patients.rename(columns={"patient": "case_submitter_id"})
            clinical.insert(0, "case_id", [f"d85e{n:04x}" for n in range(len(clinical))])
            treatments = pd.concat(clinical.assign(treatment=kind) for kind in ("Radiation", "Drug"))
            return [rows(samples.set_axis(["Sample ID", "Case ID", "site"], axis=1)), rows(treatments)]
        case "geo":
            traits = [
                rng.permutation([f"{name}: {row[name]}" if row[name] else "" for name in ("site", "stage")])
                for _, row in written.iterrows()
            ]
            return [
                [
                    ["!Series_title", "A series"],
                    ["!Sample_geo_accession", *tidy["sample"]],
                    ["!Sample_site", *["elsewhere"] * len(tidy)],
                    *(["!Sample_characteristics_ch1", *line] for line in zip(*traits, strict=True)),
                    ["!series_matrix_table_begin"],
                    ["ID_REF", *tidy["sample"]],
                    ["!series_matrix_table_end"],
                ]
            ]


@pytest.mark.parametrize("layout", ["plain", "lanes", "cohorts", "cbioportal", "gdc", "geo"])
def test_any_sheet_reads_back_the_same(tmp_path, layout):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        n, form = rng.integers(8, 30), rng.choice(["{}", "S{:02d}", "GSM{}"])
        owners, stages = rng.integers(1, 9, n), rng.choice([*LEVELS, ""], 9)
        tidy = pd.DataFrame(
            {
                "sample": [form.format(number + 1) for number in range(n)],
                "patient": owners.astype(str),
                "site": rng.choice([*LEVELS, ""], n),
                "stage": stages[owners],
            },
            dtype=object,
        )
        paths = []
        for number, rows in enumerate(as_tables(layout, tidy, rng)):
            text = io.StringIO()
            style = {"delimiter": rng.choice(list("\t,;")), "lineterminator": rng.choice(["\n", "\r\n"])}
            csv.writer(text, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]).item(), **style).writerows(rows)
            paths.append(str(tmp_path / f"{number}.txt"))
            (tmp_path / f"{number}.txt").write_bytes(text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"])))
        found = values_of(paths[:: rng.choice([1, -1])], tidy["sample"].tolist(), ["site", "stage"])
        assert found == tidy[["site", "stage"]].to_dict("list"), seed


def test_geo_traits_in_one_cell_and_in_two_channels(tmp_path):
    (tmp_path / "s.txt").write_text(
        '!Sample_title\t"a"\t"b"\n!Sample_geo_accession\t"GSM1"\t"GSM2"\n!Sample_status\t"Public"\t"Public"\n'
        '!Sample_characteristics_ch1\t"status: ill; age: 4"\t"Status: well, mostly; age: 5"\n'
        '!Sample_characteristics_ch2\t"status: pool"\t"reference"\n"ID_REF"\t"GSM1"\t"GSM2"\n'
    )
    expected = {
        "status": ["well, mostly", "ill"],
        "age": ["5", "4"],
        "status:ch2": ["", "pool"],
        "Sample_status": ["Public"] * 2,
    }
    assert values_of(str(tmp_path / "s.txt"), ["b", "a"], expected) == expected


def test_a_join_keeps_the_samples_of_either_sheet():
    sheets = [
        pd.DataFrame({"sample": list("ab"), "x": list("12")}),
        pd.DataFrame({"Sample ID": list("cb"), "y": list("34")}),
    ]
    assert values_of(sheets, list("abc"), "xy") == {"x": ["1", "2", ""], "y": ["", "4", "3"]}


def test_joins_that_need_to_be_told():
    samples = pd.DataFrame({"sample": [1, 2, 3], "owner": [3, 1, 1], "kind": list("aab")})
    people = pd.DataFrame({"person": [1, 2, 3], "sex": list("ffm"), "kind": list("xyz")})
    with pytest.raises(distperm.InputError, match="--join-on"):
        values_of([samples, people], ["1", "2", "3"], ["sex"])
    expected = {"sex": list("mff"), "kind in sample sheet 2": list("zxx")}
    assert values_of([samples, people], ["1", "2", "3"], expected, join_on="owner,person") == expected
    with pytest.raises(distperm.InputError, match="are 'kind in sample sheet 1', 'kind in sample sheet 2'"):
        values_of([samples, people], ["1"], ["kind"], join_on="owner,person")


def test_the_id_column_and_the_worksheet_can_be_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "s.xlsx") as book:
        for name, groups in (("old", "ab"), ("new", "cd")):
            frame = pd.DataFrame({"sample": ["N", "T"], "rna": ["T", "N"], "group": list(groups)})
            frame.to_excel(book, sheet_name=name, index=False)
    found = values_of(str(tmp_path / "s.xlsx"), ["N", "T"], ["group"], worksheet="new", sample_column="rna")
    assert found == {"group": ["d", "c"]}


def outliers(cohort, sheet, **options):
    options = {"group": "status", "case": "tumour", "statistic": "t", "method": "fixed", "permutations": 20} | options
    return distperm.outliers(cohort.expression[:3], samples=sheet, quiet=True, workers=1, **options)


def with_statuses(cohort, *statuses):
    return cohort.sheet.assign(status=np.resize(statuses, len(cohort.sheet)))


def test_placeholders_can_be_added_and_kept(cohort):
    sheet = with_statuses(cohort, "tumour", "normal", "Unknown", "-999.0")
    with pytest.raises(distperm.InputError, match=r"like missing values: '-999.0'.*--control normal,"):
        outliers(cohort, sheet)
    result = outliers(cohort, sheet, missing_values="-999")
    assert (result.run["counts"]["cases"], result.run["counts"]["controls"]) == (10, 10)
    assert any("--keep-values: '-999.0', 'Unknown'" in note for note in result.run["notes"])
    with pytest.raises(distperm.InputError, match="--keep-values"):
        outliers(cohort, sheet, case="Unknown")
    kept = outliers(cohort, sheet, missing_values="-999", keep_values="unknown")
    assert kept.run["counts"]["controls"] == 20


@pytest.mark.parametrize(
    ("case", "other"),
    [
        *[("tumour", other) for other in ("tumor", "tumuor", "tumours", "T", "tumour (relapse)", "Primary tumour")],
        *[("Stage III", other) for other in ("Stage IIIA", "stage_iii", "StageIII", "Stage X")],
        *[
            ("Basal", "Basal-like"),
            ("T2", "T2a"),
            ("ER+", "ER +"),
            ("ER+", "Equivocal"),
            ("yes", "n.d."),
            ("a", "None"),
        ],
    ],
)
def test_values_in_doubt_never_become_controls_unasked(cohort, case, other):
    with pytest.raises(distperm.InputError, match="--control rest,") as error:
        outliers(cohort, with_statuses(cohort, case, other, "rest"), case=case, dry_run=True)
    assert repr(other) in str(error.value)


@pytest.mark.parametrize(
    "statuses",
    [
        ("tumour", "non-tumour", "tumour-adjacent normal", "Normal"),
        ("Stage I", "Stage II", "Stage IV", "Stage IIA"),
        ("ER+", "ER-", "PR+", "HER2+"),
        ("LuminalA", "LuminalB", "LumB", "Basal"),
        ("group1", "group10", "group2", "group11"),
        ("typical", "atypical", "untypical", "other"),
        ("1", "-1", "0", "1.5"),
        ("male", "female"),
        ("drug", "None"),
        ("Basal", "Basal-like"),
    ],
)
def test_other_values_are_controls(cohort, statuses):
    counts = outliers(cohort, with_statuses(cohort, *statuses), case=statuses[0]).run["counts"]
    assert (counts["cases"], counts["samples"]) == (40 // len(statuses), 40)


def test_several_values_make_one_group(cohort):
    expected = outliers(cohort, with_statuses(cohort, "tumour", "tumour", "normal", "normal", ""))
    sheet = with_statuses(cohort, "tumour", "tumor", "Normal, NOS", "blood", "pending")
    assert_same(outliers(cohort, sheet, case="tumour,tumor", control="blood,Normal, NOS"), expected)


def test_where_chooses_among_a_samples_rows(cohort):
    sheet = pd.concat([cohort.sheet.assign(visit="late", status="normal"), cohort.sheet.assign(visit="first")])
    with pytest.raises(distperm.InputError, match=r"differing rows.*'status' is.*--where.*'visit'"):
        outliers(cohort, sheet)
    assert_same(outliers(cohort, sheet, where="visit=first"), outliers(cohort, cohort.sheet))
