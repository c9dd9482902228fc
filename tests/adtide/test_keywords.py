import csv
import json

import pytest

from storage.database import Database
from tests.rig.cli import Cli
from tests.streams.keywords.shop import BRANDS, Shop, shoe_export


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keywords")
    url = f"sqlite:///{folder / 'test.db'}"
    Shop(Database.open(url, create=True)).learn(shoe_export()).db.close()
    with Cli(folder, db=url) as cli:
        yield cli


def test_a_seed_of_several_words_prints_its_tables_without_loading_the_models(ask):
    ask.environment = lambda: Cli.environment(ask) | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = ask("keywords", "new", "balance")
    del ask.environment
    assert "Keywords for new balance" in done.stdout
    assert all(brand in done.stdout for brand in BRANDS)
    assert "by min_searches" in done.stderr
    assert "sqlalchemy" in done.stderr
    assert not any(f" {heavy}\n" in done.stderr for heavy in ("numba", "scipy", "torch", "alembic"))


def test_a_batch_is_answered_line_for_line_with_the_filters_given(ask):
    options = "--top", 4, "--min-words", 5, "--deny", "hoka"
    done = ask("keywords", "--batch", "-", "--json", *options, stdin="\ufeffNike\r\n\nzzz")
    nike, blank, unknown = map(json.loads, done.stdout.splitlines())
    assert (nike["seed"], blank["keywords"], unknown["keywords"]) == ("nike", [], [])
    assert {item["term"] for item in nike["related"]} == set(BRANDS) - {"nike", "hoka"}
    assert min(len(item["keyword"].split()) for item in nike["keywords"]) >= 5


def test_without_a_seed_it_proposes_some(ask):
    assert ask.json("keywords")["seeds"][0]["term"] == "running shoes"


def test_the_papers_method_can_be_exported_as_csv(ask):
    done = ask("keywords", "nike", "--method", "gibbs", "--csv", "--campaign", "Shoes", "--match", "exact")
    rows = list(csv.DictReader(done.stdout.removeprefix("\ufeff").splitlines()))
    assert {(row["Campaign"], row["Criterion Type"], "nike" in row["Keyword"]) for row in rows} == {
        ("Shoes", "Exact", True)
    }


@pytest.mark.parametrize(
    ("arguments", "cause"), [(("--batch", "none.txt"), "Cannot read"), (("x", "--top", 0), "`top`")]
)
def test_a_mistake_gets_one_line(ask, arguments, cause):
    (line,) = ask("keywords", *arguments, status=1).stderr.splitlines()
    assert cause in line
