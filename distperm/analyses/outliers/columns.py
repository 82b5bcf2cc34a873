"""The columns of the table of calls, in order, with their meanings."""

CALLS = {
    "gene": "A hit: a gene with q < 0.05.",
    "symbol": "Where an input or the annotation has it.",
    "row": "The gene's row in the input, from 0.",
    "statistic": "The statistic that made the call.",
    "sample": "The case in which the gene is an outlier.",
    "direction": "`greater` or `less`.",
    "value": "The preprocessed expression.",
    "z": "With no controls: how many robust SDs the value lies from the one expected.",
    "beyond_controls": "With controls: whether the value lies past that of every control.",
}
