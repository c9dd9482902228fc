import socket
from contextlib import closing

import pytest

from examples.ad_server import AdServer
from tests.rig.kafka import create_topic, produce


@pytest.fixture
def publish(broker, prefix):
    for topic in ("rankings", "user-rankings"):
        create_topic(broker, prefix + topic, partitions=2)
    return lambda topic, values: produce(broker, prefix + topic, values.values(), keys=list(values))


def test_it_looks_for_the_user_then_the_query_then_the_default(broker, prefix, publish, wait_until):
    publish("rankings", {"shoes": {"from": "query"}, "DEFAULT": {"from": "default"}})
    publish("user-rankings", {"u1\tshoes": {"from": "user"}})
    with closing(AdServer(broker, prefix)) as server:
        assert server.ranking(" SHOES", "u1") == {"from": "user"}
        assert server.ranking("shoes", "u2") == server.ranking("shoes") == {"from": "query"}
        assert server.ranking("hats", "u1") == {"from": "default"}

        publish("user-rankings", {"u1\tshoes": None})
        publish("rankings", {"shoes": {"from": "newer"}})
        wait_until(lambda: server.ranking("shoes", "u1") == {"from": "newer"})


def test_it_takes_the_default_when_http_does_not_answer(broker, prefix, publish):
    publish("rankings", {"DEFAULT": {"from": "default"}})
    with socket.create_server(("127.0.0.1", 0)) as silent:
        http = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with closing(AdServer(broker, prefix, http)) as server:
            assert server.ranking("hats", "u1") == {"from": "default"}
        with silent.accept()[0] as asked:
            assert asked.recv(100).startswith(b"GET /v1/ads?query=hats&user=u1 ")


def test_a_missing_topic_is_an_error_and_not_an_empty_view(broker, prefix):
    with pytest.raises(LookupError, match="no topic"):
        AdServer(broker, prefix)
