"""Keyword suggestion judged on a query log: the paper's Table 3, and precision@10 against known rivals."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import msgspec
import polars as pl

from models.ads.options import AdsOptions
from models.errors import UserError
from models.keywords.corpus import usable
from models.keywords.options import KeywordOptions, Method
from models.lda import paper
from models.text import normalise
from storage import bulk, schema
from storage.database import Database
from streams.duties import KEYWORDS, Duties
from streams.evaluation.scratch import learn, scratch_database
from streams.keywords.suggester import Suggester
from streams.options import StreamOptions

RELEVANT_ABOVE = 2
"""The paper calls a suggestion relevant if it holds the seed and has more searches than this."""
RELATED = 10

_PROPOSED_SEEDS = 5
_LONGEST_LIST = 1_000


class MethodScores(msgspec.Struct):
    """Counts are summed over the seeds. A figure is None where it would be 0 out of 0."""

    method: str
    suggested: int
    precision: float | None
    recall: float | None
    f1: float | None
    milliseconds: float
    """For one seed, on average."""


class KeywordEvaluation(msgspec.Struct):
    queries: int
    seeds: dict[str, int]
    """Each with its number of relevant queries."""
    methods: list[MethodScores]
    learning_seconds: float
    """What the default spent once, on the whole log. The paper's methods learn anew for each seed."""
    rival_seeds: int
    precision_at_10: dict[str, float]
    """By method; empty without a file of rivals."""


class _Answer(NamedTuple):
    related: list[str]
    keywords: set[str]
    seconds: float


_Suggest = Callable[[str], _Answer]


def evaluate_keywords(
    events: pl.DataFrame, seeds: Sequence[str], rivals_file: Path | None, options: KeywordOptions
) -> KeywordEvaluation:
    """Learns the events in a database of its own. Without seeds, it takes the rivals, or else the busiest terms."""
    rivals = read_rivals(rivals_file) if rivals_file else {}
    with scratch_database() as db:
        seconds = _learn(db, events, options)
        parts = [usable(rows) for rows in bulk.scan(db, schema.queries, ("searches", "clicks"))]
        if not any(part.height for part in parts):
            raise UserError("The log holds no queries to suggest keywords from.")
        queries = pl.concat(parts).sort("query")
        suggester, log = Suggester(db, options), paper.index_queries(queries["query"])
        seeds = list(map(normalise, seeds)) or list(rivals) or [s.term for s in suggester.seeds()[:_PROPOSED_SEEDS]]
        if not seeds:
            raise UserError("No term of this log recurs enough to serve as a seed. Name one with --seed.")

        busy = queries["volume"].to_numpy() > RELEVANT_ABOVE
        relevant = {seed: set(queries["query"].filter(log.holding(seed) & busy)) for seed in seeds}
        methods: dict[str, _Suggest] = {
            Method.GIBBS: partial(_by_paper, log, queries["query"], "gibbs"),
            Method.LIGHTLDA: partial(_by_paper, log, queries["query"], "lightlda"),
            Method.ADTIDE: partial(_by_default, suggester),
        }
        scores, precision = [], {}
        for name, method in methods.items():
            method(seeds[0])  # Loading compiled code is no part of a method's time.
            answer = cache(method)
            scores.append(_table_3(name, answer, relevant))
            if rivals:
                precision[name] = _precision_at_10(answer, rivals)
        if rivals and options.topics:
            plain = replace(options, topics=0)
            _learn(db, events.clear(), plain)
            precision["adtide-without-topics"] = _precision_at_10(partial(_by_default, Suggester(db, plain)), rivals)
    counts = {seed: len(found) for seed, found in relevant.items()}
    return KeywordEvaluation(queries.height, counts, scores, seconds, len(rivals), precision)


def read_rivals(path: Path) -> dict[str, set[str]]:
    """Each term's rivals. A line is a group, split at commas and tabs or, if it has neither, at spaces."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read the rivals in {path}: {error}") from None
    rivals: dict[str, set[str]] = {}
    for line in lines:
        terms = re.split("[,\t]", line.strip())
        group = [term for term in map(normalise, terms if len(terms) > 1 else line.split()) if term]
        for term in group:
            if others := set(group) - {term}:
                rivals.setdefault(term, set()).update(others)
    if not rivals:
        raise UserError(f"{path} names no rivals. Put two or more terms that compete on each line.")
    return rivals


def _learn(db: Database, events: pl.DataFrame, options: KeywordOptions) -> float:
    """Returns the seconds that it took."""
    started = time.perf_counter()
    learn(db, Duties(StreamOptions(), AdsOptions(), options), [KEYWORDS], events)
    return time.perf_counter() - started


def _by_paper(log: paper.QueryLog, queries: pl.Series, inference: paper.Inference, seed: str) -> _Answer:
    started = time.perf_counter()
    found = paper.suggest(log, seed, inference)
    related = found.competitive["word"].head(RELATED).to_list()
    return _Answer(related, set(queries.gather(found.keywords["row"])), time.perf_counter() - started)


def _by_default(suggester: Suggester, seed: str) -> _Answer:
    """Only its expansions count: the paper's measure has no place for a keyword without the seed."""
    started = time.perf_counter()
    found = suggester.suggest(seed, top=_LONGEST_LIST)
    expansions = {each.keyword for each in found.keywords if each.kind == "expansion"}
    return _Answer([each.term for each in found.related[:RELATED]], expansions, time.perf_counter() - started)


def _table_3(name: str, method: _Suggest, relevant: Mapping[str, set[str]]) -> MethodScores:
    answers = {seed: method(seed) for seed in relevant}
    hits = sum(len(answer.keywords & relevant[seed]) for seed, answer in answers.items())
    suggested, wanted = sum(len(answer.keywords) for answer in answers.values()), sum(map(len, relevant.values()))
    return MethodScores(
        method=name,
        suggested=suggested,
        precision=hits / suggested if suggested else None,
        recall=hits / wanted if wanted else None,
        f1=2 * hits / (suggested + wanted) if suggested + wanted else None,
        milliseconds=1000 * fmean(answer.seconds for answer in answers.values()),
    )


def _precision_at_10(method: _Suggest, rivals: Mapping[str, set[str]]) -> float:
    """An empty place counts as a miss."""
    return fmean(len(wanted.intersection(method(seed).related)) / RELATED for seed, wanted in rivals.items())
