import csv
import io
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openapi_spec_validator
import pytest

from tests.rig import kafka


def ads(ranking):
    return [each["ad"] for each in ranking["ads"]]


def test_a_ranking_is_the_command_lines(site, simulator):
    query = simulator.world.queries[0]

    def agreed():
        served = site.get("/v1/ads", query=f" {query.upper()}", user="u1", top=5).json
        assert served["ads"] == site.cli.json("ads", query, "--user", "u1", "--top", 5)["ads"]
        return served

    served = site.worker.wait_until(agreed)
    assert (served["query"], served["user"], served["basis"], len(served["ads"])) == (query, "u1", "query", 5)
    assert site.get("/v1/ads", query=query, user="").json["user"] is None


def test_a_batch_is_answered_in_order_and_candidates_are_scored_exactly(site, simulator):
    asks = [{"query": query, "user": 17} for query in simulator.world.queries[:150]]
    rankings = site.post("/v1/ads", [*asks, {"query": "tent", "candidates": ["never clicked", 7]}]).json
    assert [(each["query"], each["user"]) for each in rankings[:-1]] == [(ask["query"], "17") for ask in asks]
    assert sorted(ads(rankings[-1])) == ["7", "never clicked"]
    assert site.post("/v1/ads", []).json == []


def test_requests_that_share_a_batch_get_their_own_answers_and_errors(site, simulator):
    asks = [
        {"query": "" if n % 7 == 0 else query, "top": 1 + n % 3} for n, query in enumerate(simulator.world.queries[:90])
    ]
    with ThreadPoolExecutor(30) as threads:
        replies = list(threads.map(lambda ask: site.post("/v1/ads", ask), asks))
    for ask, reply in zip(asks, replies, strict=True):
        if ask["query"]:
            assert (reply.json["query"], len(reply.json["ads"])) == (ask["query"], ask["top"])
        else:
            assert reply.status == 400


def test_a_paused_ad_leaves_the_answers(site, simulator, broker):
    query = simulator.world.queries[40]
    best = ads(site.get("/v1/ads", query=query).json)[0]
    kafka.produce(broker, f"{site.cli.settings['prefix']}ads", [{"status": "paused"}], keys=[best])
    site.worker.wait_until(lambda: best not in ads(site.get("/v1/ads", query=query).json))


def test_keywords_come_singly_in_batches_and_as_csv(site, simulator):
    seed, *rivals = simulator.world.rivals()[1]
    single = site.get("/v1/keywords", seed=seed, top=5).json
    assert single["related"][0]["term"] in rivals
    batch = site.post("/v1/keywords", [{"seed": "unheard of"}, {"seed": seed, "top": 5}]).json
    assert [len(each["keywords"]) for each in batch] == [0, 5]
    download = site.get("/v1/keywords", seed=seed, top=5, format="csv", campaign="=1+1")
    rows = list(csv.DictReader(io.StringIO(download.body.decode("utf-8-sig"))))
    assert {row["Keyword"] for row in rows} == {each["keyword"] for each in single["keywords"]}
    assert rows[0]["Campaign"] == "'=1+1"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause", "named"),
    [
        ("GET", "/v1/ads", None, 400, "missing-field", "`query`"),
        ("GET", "/v1/ads?query=a&top=many", None, 400, "wrong-type", "top"),
        ("GET", "/v1/ads?query=a&top=501", None, 400, "bad-value", "500"),
        ("GET", "/v1/ads?query=%20", None, 400, "bad-value", "blank"),
        ("GET", "/v1/ads?query=a%00", None, 400, "bad-value", "NUL"),
        ("GET", "/v1/ads?query=" + "a" * 1_501, None, 400, "bad-value", "1,500 bytes"),
        ("GET", "/v1/keywords?seed=a&top=0", None, 400, "bad-value", "`top`"),
        ("GET", "/v1/nothing", None, 404, "not-found", ""),
        ("DELETE", "/v1/ads", None, 405, "wrong-method", ""),
        ("POST", "/v1/ads", b'{"query": ', 400, "broken-json", ""),
        ("POST", "/v1/ads", b'{"query": "caf\xe9"}', 400, "not-utf8", ""),
        ("POST", "/v1/ads", b'[{"query": "a"}, {"query": 1}]', 400, "wrong-type", "$[1].query"),
        ("POST", "/v1/ads", b'[{"query": "a"}, {"query": ""}]', 400, "bad-value", "$[1]"),
        ("POST", "/v1/ads", f'{{"query": "a", "candidates": {list(range(501))}}}', 400, "bad-value", "at most 500"),
        ("POST", "/v1/ads", b"[" * 5_000, 400, "too-large", "nested"),
        ("POST", "/v1/keywords", str([{}] * 1_001), 400, "too-large", "1,000"),
        ("POST", "/v1/keywords", b" " * (2**20 + 1), 413, "too-large", ""),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_names_its_cause(site, method, path, body, status, cause, named):
    reply = site.send(method, path, body)
    assert reply.problem == (status, cause)
    assert named in reply.json["error"]


def test_the_openapi_description_is_valid_and_fits_the_answers(site, simulator):
    description = site.get("/openapi.json").json
    openapi_spec_validator.validate(description)
    asks = {"/v1/ads": {"query": simulator.world.queries[0]}, "/v1/keywords": {"seed": simulator.world.rivals()[0][0]}}
    for path, ask in asks.items():
        for method, reply in (("get", site.get(path, **ask)), ("post", site.post(path, [ask]))):
            schema = description["paths"][path][method]["responses"]["200"]["content"]["application/json"]["schema"]
            jsonschema.validate(reply.json, schema | {"components": description["components"]})


def test_the_log_holds_no_query_even_of_a_malformed_request(site):
    assert site.send("GET", "/v1/ads?query=secret" + "x" * 40_000).status == 400
    site.get("/v1/ads", query="a secret query")
    assert "secret" not in site.worker.output()
