"""Counts and shares as reports and spreadsheets write them."""

import polars as pl

# What exports put in a cell that has no value.
_BLANKS = ["", "-", "--", "\u2013", "\u2014", "\\N", "NaN", "NaT", "#N/A", "(not set)"]
_BLANKS += [spell(word) for word in ("n/a", "na", "nan", "null", "none") for spell in (str.lower, str.upper, str.title)]

_TRUTHS = {"true": "1", "yes": "1", "t": "1", "y": "1", "false": "0", "no": "0", "f": "0", "n": "0"}
_MULTIPLES = {"k": "e3", "m": "e6"}
_THOUSANDS = r"^[1-9]\d{0,2}(%s\d{3})+(%s\d+)?$"


def blank(cells: pl.Series) -> pl.Series:
    """Which cells hold no value."""
    return cells.is_null() | cells.is_in(_BLANKS)


def counts(cells: pl.Series) -> pl.Series:
    """Floats: null where a cell is blank, NaN where it is no whole number.

    A range such as `1K - 10K` counts as its lower end, and so `< 10` as nothing.
    """
    plain = cells.cast(pl.Int64, strict=False).cast(pl.Float64)
    if not (plain.is_null() & (cells != "")).any():
        return plain
    spellings = cells.drop_nulls().unique()
    return cells.replace_strict(spellings, _spelt(spellings), default=None, return_dtype=pl.Float64)


def _spelt(cells: pl.Series) -> pl.Series:
    text = cells.str.normalize("NFKC").str.to_lowercase()
    text = text.str.replace_all(r"[\s'\u2019]", "").replace(_TRUTHS)
    text = text.str.replace(r"^<\d.*", "0").str.replace(r"^([\d.,]+[km]?)[-\u2013][\d.,]+[km]?$", "$1")
    for letter, exponent in _MULTIPLES.items():
        text = text.str.replace(rf"^([\d.,]+){letter}$", "${1}" + exponent)
    value = _ungrouped(text).cast(pl.Float64, strict=False).round(6)
    whole = value.is_finite() & (value == value.round())
    return pl.select(pl.when(blank(cells)).then(None).when(whole).then(value).otherwise(float("nan"))).to_series()


def _ungrouped(text: pl.Series) -> pl.Series:
    """Drops thousands separators and writes the decimal mark as a point."""
    commas = text.str.contains(_THOUSANDS % (",", r"\."))
    points = text.str.contains(_THOUSANDS % (r"\.", ","))
    # 5.000 is five thousand, unless the column's other numbers show that it may be five.
    numbers = text.filter(text.str.contains(r"^\d"))
    fractions = numbers.str.contains(r"^0\.|\.(\d\d?|\d{4,})$").any()
    doubtful = bool(fractions or numbers.str.contains(r"^\d+\.000$").all())
    return pl.select(
        pl.when(commas)
        .then(text.str.replace_all(",", "", literal=True))
        .when(points & text.str.contains(r"^\d+\.\d+$") & doubtful)
        .then(None)
        .when(points)
        .then(text.str.replace_all(".", "", literal=True))
        .otherwise(text)
        .str.replace(",", ".", literal=True)
    ).to_series()


def decimals(cells: pl.Series) -> pl.Series:
    """Floats, with `25%` as 0.25; null where a cell holds anything else."""
    text = cells.str.replace_all(r"\s|,(\d{3})\b", "$1").str.replace(",", ".", literal=True)
    value = text.str.strip_suffix("%").cast(pl.Float64, strict=False)
    scaled = pl.when(text.str.ends_with("%")).then(value / 100).otherwise(value)
    return pl.select(pl.when(value.is_finite()).then(scaled)).to_series()
