"""Compressing a page's data, which its script unpacks when a view first needs it."""

import base64
import json
import zlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from distperm.report.chart import Chart
from distperm.report.content import Column, Table
from distperm.report.gene_plots import GenePlots

_GENES_PER_BLOCK = 1024
_BITS = 14, 11, 9, 8, 7
_DIGITS = 6


def pack(content: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    deflater = zlib.compressobj(1, strategy=strategy)
    return base64.b64encode(deflater.compress(content) + deflater.flush()).decode()


def packed_length(value: Any) -> int:
    """Give about the length of a value's JSON, which is nearly all packed text."""
    if isinstance(value, dict | list):
        return sum(packed_length(item) + 16 for item in (value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 0


def plain(value: Any) -> Any:
    """Give records and arrays as JSON values, with null for what is not finite."""
    if is_dataclass(value):
        return {"type": type(value).__name__} | {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    if hasattr(value, "_asdict"):
        return {name: plain(item) for name, item in value._asdict().items()}
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        return list(map(plain, value))
    array = np.asarray(value)
    if array.dtype.kind != "f":
        return array.tolist()
    is_finite = np.isfinite(array)
    digits = _DIGITS - int(np.log10(np.abs(array[is_finite]).max(initial=0) or 1))
    return np.where(is_finite, array.astype(float).round(min(max(digits, 2), 300)), np.array(None)).tolist()


def _pack_json(value: Any) -> str:
    return pack(json.dumps(value, separators=(",", ":"), default=lambda _: None).encode())


def _pack_array(values: np.ndarray) -> dict[str, str]:
    """Bytes of like weight are put together, where a search for runs alone is quick and enough."""
    planes = np.ascontiguousarray(values).reshape(-1, 1).view(np.uint8).T
    return {"type": values.dtype.name, "planes": pack(planes.tobytes(), zlib.Z_RLE)}


def _pack_roughly(values: np.ndarray) -> dict[str, str]:
    """Keep four digits, which is enough to place a line."""
    return _pack_array((values.astype(np.float32).view(np.uint32) & np.uint32(0xFFFFFC00)).view(np.float32))


def pack_chart(chart: Chart) -> str:
    return _pack_json(plain(chart) | {"legend": list(chart.legend().items())})


def _pack_column(values: pd.Series, column: Column) -> dict[str, Any]:
    described = {"heading": column.heading, "meaning": column.meaning, "form": column.form, "link": column.link}
    if values.dtype.kind not in "fiu" or column.words or column.link:
        codes, levels = pd.factorize(values)
        words = column.words or {}
        texts = [words.get(level) or str(level) for level in levels.tolist()]
        return described | {"levels": _pack_json(texts), "values": _pack_array(codes.astype(np.int32))}
    numbers = values.to_numpy(float, na_value=np.nan)
    with np.errstate(divide="ignore", over="ignore"):
        numbers = np.log10(numbers) if column.form == "p" else numbers
        is_whole = values.dtype.kind != "f"
        return described | {"whole": is_whole, "values": _pack_array(numbers.astype(float if is_whole else np.float32))}


def pack_table(table: Table) -> dict[str, Any]:
    rows = table.rows
    return {
        "title": table.title,
        "length": len(rows),
        "columns": [{"name": name, **_pack_column(rows[name], column)} for name, column in table.shown.items()],
        "bounds": _pack_array(table.bounds.astype(np.uint8)),
    }


def _pack_rows(values: np.ndarray, bits: int) -> dict[str, Any]:
    """Round each row to steps of its own range. Whole numbers stay exact if they fit, and 0 stands for missing."""
    values = np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values.astype(float, copy=False)
    low = np.nan_to_num(np.fmin.reduce(values, axis=1, keepdims=True))
    above, steps = values - low, 2**bits - 2
    span = np.nan_to_num(np.fmax.reduce(above, axis=1, keepdims=True))
    is_whole = ~(above > np.floor(above)).any(axis=1, keepdims=True) & (span <= steps)
    step = np.where(is_whole, 1, span / steps)
    codes = np.fmax(above / step + 1.5, 0).astype(np.uint8 if bits <= 8 else np.uint16)
    return {"codes": _pack_array(codes), "scales": _pack_array(np.column_stack([low, step, is_whole]))}


def pack_gene_plots(plots: GenePlots, room: int) -> dict[str, Any]:
    """Keep every gene, as finely as `room` characters allow; or else the best genes that fit."""
    samples, panels = len(plots.samples), plots.panels
    # Copy number and mutations shrink to little, so at best the room goes to the expression alone.
    genes = plots.genes.head(max(int(0.9 * room / samples), 1))
    rows = genes["row"].to_numpy(int)
    expression = plots.expression(rows)
    read = [(panel.read(rows, expression), list(panel.describe(rows))) for panel in panels]

    def block(own: slice, bits: int) -> dict[str, Any]:
        return {
            "ids": _pack_json(genes["gene"].iloc[own].tolist()),
            "y": _pack_rows(expression[own], bits),
            "panels": [
                {
                    "x": _pack_rows(scatter.x[own], bits),
                    "group": _pack_array(scatter.group[own].astype(np.uint8)),
                    "trend": None if scatter.trend is None else _pack_roughly(scatter.trend[own]),
                    "words": _pack_json(words[own]),
                }
                for scatter, words in read
            ],
        }

    size, blocks = min(_GENES_PER_BLOCK, len(rows) // 20 + 1), []
    trial, tried = slice(None, None, len(rows) // size or 1), _BITS if len(rows) == len(plots.genes) else ()
    fitting = (bits for bits in tried if packed_length(block(trial, bits)) * trial.step < 0.99 * room)
    bits = next(fitting, 8)
    for first in range(0, len(rows), size):
        packed = block(slice(first, first + size), bits)
        room -= packed_length(packed)
        if room < 0:
            break
        blocks.append(packed)
    return {
        "kept": min(len(blocks) * size, len(rows)),
        "total": len(plots.genes),
        "blocks": blocks,
        "samples": list(plots.samples),
        "size": plots.point_size,
        "title": plots.y_title,
        "caption": plots.caption,
        "panels": [
            {"axis": plain(panel.axis), "groups": plain(list(panel.groups)), "spread": plain(panel.spread(samples))}
            for panel in panels
        ],
    }
