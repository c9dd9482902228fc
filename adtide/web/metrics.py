"""`/metrics`. All but the figures of HTTP itself come from SQL and Kafka, so every worker reports the same."""

import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from typing import Any

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from adtide.web.vitals import Look, Vitals
from models.refusals import Cause
from storage.outbox import FRESHNESS_BOUNDS
from storage.vitals.figures import Figures
from streams.lag.report import Lag, State

Values = float | None | Mapping[str, float | None] | Mapping[tuple[str, str], float | None]

_HTTP_BOUNDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3)


class Metrics(Collector):
    def __init__(self, vitals: Vitals) -> None:
        self._vitals, self._look, self._registry = vitals, Look(None, None, []), CollectorRegistry()
        self._registry.register(self)
        disable_created_metrics()  # type: ignore[no-untyped-call]
        here: dict[str, Any] = {"namespace": "adtide", "subsystem": "http", "registry": self._registry}
        requests = Counter("requests", "HTTP requests answered.", ("route", "status"), **here)
        seconds = Histogram("request_seconds", "Time to answer a request.", ("route",), buckets=_HTTP_BOUNDS, **here)
        self._series = cache(lambda route, status: (requests.labels(route, status), seconds.labels(route)))

    def observe(self, route: str, status: int, began: float) -> None:
        requests, seconds = self._series(route, status)
        requests.inc()
        seconds.observe(time.perf_counter() - began)

    async def scrape(self, _: web.Request) -> web.Response:
        self._look = await self._vitals.look()
        return web.Response(body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    def collect(self) -> Iterable[Metric]:
        """What cannot be read is left out, so that it never shows as a lag of 0."""
        lag, figures, _ = self._look
        known = [
            _gauge("database_up", "Whether the database answers.", figures is not None),
            _gauge("lag_known", "Whether both Kafka and the database answer.", lag is not None),
        ]
        return chain(known, _lag(lag) if lag else (), *((_traffic(figures), _models(figures)) if figures else ()))


def _lag(lag: Lag) -> Iterator[Metric]:
    states = {str(state): lag.state is state for state in State if state is not State.OFF}
    yield _gauge("state", "1 for the state that `adtide lag` shows.", states, "state")
    for unit, field, meaning in (
        ("records", "lag", "Input records that are not in the graph."),
        ("seconds", "seconds", "How long the oldest of those records has waited."),
    ):
        values = {(each.topic, str(each.partition)): getattr(each, field) for each in lag.partitions}
        yield _gauge(f"ingest_lag_{unit}", meaning, values, "topic", "partition")
    running = [each for each in lag.learners if each.state is not State.OFF]
    for name, field, meaning in (
        ("learner_lag_events", "lag", "Events in the graph that a learner has not learnt."),
        ("learner_lag_seconds", "seconds", "How long the oldest of those events has waited."),
        ("answers_waiting", "answers_waiting", "Changed answers that are not published yet."),
        ("answers_waiting_seconds", "answers_seconds", "How long the oldest of those answers has waited."),
        ("model_age_seconds", "model_age_seconds", "Time since the live model was trained."),
    ):
        yield _gauge(name, meaning, {each.name: getattr(each, field) for each in running}, "learner")
    alive = [each.memory_bytes for each in lag.workers if each.alive]
    yield _gauge("workers", "Workers with a heartbeat.", len(alive))
    yield _gauge("resident_memory_bytes", "Memory of those workers and their children.", sum(alive))
    yield _counter("lost_records", "Records that Kafka deleted before they were read.", lag.lost)


def _traffic(figures: Figures) -> Iterator[Metric]:
    totals = figures.totals
    yield _counter("searches", "Searches counted.", totals.searches)
    yield _counter("clicks", "Clicks counted.", totals.clicks)
    yield _counter("repeats", "Events that came again, and counted once.", totals.repeats)
    refused = {str(cause): figures.dead_letters.get(cause, 0) for cause in Cause}
    yield _counter("dead_letters", "Events refused.", refused, "cause")
    arrivals = {"search": totals.last_search, "click": totals.last_click, "backfill": totals.last_backfill}
    yield _gauge("last_event_timestamp_seconds", "When an event of this kind was last counted.", arrivals, "kind")
    yield _counter(
        "answers", "Answers published.", {name: each.answers for name, each in figures.sent.items()}, "topic"
    )
    meaning = "From an event's arrival in Kafka to the publication of the answer that it changed."
    freshness = HistogramMetricFamily("adtide_freshness_seconds", meaning, labels=["topic"])
    for topic, sent in figures.sent.items():
        freshness.add_metric(
            [topic], [*zip(map(floatToGoString, FRESHNESS_BOUNDS), sent.within, strict=True)], sent.seconds
        )
    yield freshness
    yield _gauge("database_size_bytes", "Size of the database.", figures.database_bytes)


def _models(figures: Figures) -> Iterator[Metric]:
    ads, keywords = figures.ads, figures.keywords
    yield _counter("lda_sweeps", "LightLDA's sweeps of the corpus.", keywords.sweeps)
    yield _gauge("lda_log_likelihood", "LightLDA's log-likelihood per token.", keywords.log_likelihood)
    outcomes = {"accepted": ads.trainer.accepted, "refused": ads.trainer.refused}
    yield _counter("fine_tunes", "Fine-tunes of the cLSTM that have been judged.", outcomes, "outcome")
    yield _counter("drifts", "Shifts in demand that started a fine-tune early.", ads.trainer.drifts)
    yield _gauge("blend_sampled_ratio", "Of recent clicks, those that taught the blend.", ads.learner.sampled_share)
    quality = {"blend": ads.learner.mrr, "counts": ads.learner.baseline_mrr}
    yield _gauge(
        "live_mrr", "Mean reciprocal rank of recent clicks, ranked before they were learnt.", quality, "ranker"
    )


def _gauge(name: str, meaning: str, values: Values, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"adtide_{name}", meaning, labels=labels), values)


def _counter(name: str, meaning: str, values: Values, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"adtide_{name}", meaning, labels=labels), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: Values) -> Metric:
    for labels, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        if value is not None:
            family.add_metric([labels] if isinstance(labels, str) else labels, value)
    return family
