from pathlib import Path

import pytest

from adtide import settings_reference
from adtide.settings import Settings
from models.errors import UserError


@pytest.fixture
def toml(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return (tmp_path / "adtide.toml").write_text


def test_the_command_line_beats_variables_and_those_beat_the_file(toml, monkeypatch):
    toml('prefix = "file."\nbroker = "file:1"\njson = true\n[stream]\npartitions = 2\ninbox_mb = 3\n')
    monkeypatch.setenv("ADTIDE_PREFIX", "variable.")
    monkeypatch.setenv("ADTIDE_BROKER", "variable:1")
    monkeypatch.setenv("ADTIDE_STREAM__PARTITIONS", "8")
    settings = Settings.load(broker="given:1", prefix=None, as_json=None)
    assert (settings.broker, settings.prefix, settings.as_json) == ("given:1", "variable.", True)
    assert (settings.stream.partitions, settings.stream.inbox_mb) == (8, 3)


def test_only_our_own_variables_count(toml, monkeypatch):
    monkeypatch.setenv("JSON", "1")
    assert not Settings.load().as_json
    monkeypatch.setenv("ADTIDE_JSON", "1")
    toml("json = false")
    assert Settings.load().as_json


def test_a_mistyped_variable_is_named_without_its_value(toml, monkeypatch, capsys):
    for name, value in {"DATABASE": "secret", "STREAM__PARTITIONS": "8", "MEMORY_MB": "2000", "JSON": "1"}.items():
        monkeypatch.setenv(f"ADTIDE_{name}", value)
    Settings.load()
    assert capsys.readouterr().err == "adtide has no setting for ADTIDE_DATABASE, and goes on without.\n"


def test_partial_catalogue_reaches_the_ranker(toml):
    toml("partial_catalogue = true")
    assert Settings.load().ads.partial_catalogue


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('brokr = "x"', "brokr"),
        ("[stream]\npartitons = 2", "stream.partitons"),
        ("[stream]\npartitions = 0", "partitions"),
        ('[topics.searches]\nname = "x"', "topics.searches"),
        ('[topics.queries]\nfields = { text_of_search = "query" }', "text_of_search"),
        ('prefix = "a b"', "prefix"),
        ("broker = ", "adtide.toml"),
        ('[kafka]\npasword = "hunter2"', "kafka.pasword"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(toml, text, named):
    toml(text)
    with pytest.raises(UserError, match=named) as raised:
        Settings.load()
    assert "hunter2" not in str(raised.value)


def test_the_settings_page_is_current():
    assert (Path(__file__).parents[2] / "docs" / "settings.md").read_text() == settings_reference.page()


def test_an_empty_folder_becomes_private_when_it_is_the_home(tmp_path):
    (home := tmp_path / "made-by-hand").mkdir(mode=0o755)
    assert Settings.load(home=home).private_home().stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("broker", ["host:9092x", "host:", "kafka://host:9092", "a:1,,b:2"])
def test_a_broker_that_is_no_address_is_refused(toml, broker):
    with pytest.raises(UserError, match="HOST:PORT"):
        Settings.load(broker=broker).cluster()
    assert Settings.load(broker="a:1, [::1]:2,c").cluster().broker == "a:1,[::1]:2,c"
