"""Each command that needs no broker, on logs of awkward shapes and at ten times the size: seconds and peak memory."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from adtide.output import note, print_table
from benchmarks.logs import adtide
from benchmarks.producing import long_tail

HANZI = "跑步鞋男女手机电脑价格北京上海酒店机票便宜最好学生儿童冬季运动相机耳机"


def shaped(events, shape):
    """Simulated events, bent into a shape that nothing was tuned to."""
    number = pl.int_range(pl.len()).cast(pl.String)
    if shape == "long queries":
        return events.with_columns(
            query=pl.concat_str([pl.col("query").shuffle(seed) for seed in range(4)], separator=" ")
        )
    if shape == "Chinese":
        words = [HANZI[at : at + 2] for at in range(0, len(HANZI), 2)]
        drawn = np.random.default_rng(0).zipf(1.3, (5, len(events))) % len(words)
        return events.with_columns(query=pl.concat_str([pl.Series(words).gather(row) for row in drawn]))
    if shape == "one hot key":
        return events.with_columns(query=pl.lit("running shoes"))
    if shape == "an ad a row":
        return events.with_columns(ad="ad-" + number)
    if shape == "a user a row":
        return events.with_columns(user="user-" + number)
    return events


def measure(shape, rows):
    with tempfile.TemporaryDirectory() as folder:
        log, home = Path(folder, "log.tsv"), ("--home", folder)
        events = shaped(pl.concat(long_tail().batches(rows)).head(rows), shape)
        events.select("user", "query", "ts", "ad").write_csv(log, separator="\t")
        query = events["query"].mode().min()
        runs = [
            adtide("check", log),
            adtide("learn", log, *home),
            adtide("status", *home),
            adtide("ads", query, *home),
            adtide("keywords", query.split()[0][:12], *home),
        ]
    row = shape, rows, *(round(run.seconds, 2) for run in runs), max(run.peak_mb for run in runs)
    note(str(row))
    return row


def main():
    shapes = ["long queries", "Chinese", "one hot key", "an ad a row", "a user a row"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--shapes", nargs="*", choices=shapes, default=shapes)
    arguments = parser.parse_args()
    cases = [("ordinary", rows) for rows in (10, arguments.rows // 10, arguments.rows)]
    cases += [(shape, arguments.rows) for shape in arguments.shapes]
    headers = ("Log", "Rows", "check", "learn", "status", "ads", "keywords", "Peak MB")
    print_table(headers, [measure(*case) for case in cases], "Seconds")


if __name__ == "__main__":
    main()
