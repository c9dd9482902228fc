import polars as pl
import pytest

from models.keywords.privacy import look_private, looks_private

PERSONAL = [
    "jo.doe@example.com login",
    "jo @ example.com",
    "call (202) 555-0100",
    "+44 20 7946 0000",
    "4111 1111 1111 1111",
    "card 4111111111111111",
    "555-2019",
    "call 2345 6789",
    "202 555 2019",
    "2019555",
    "ssn 078-05-1120",
    "电话13800138000",
    "هاتف ٠٥٠١٢٣٤٥٦٧",
]
ORDINARY = ["iphone 15 128 gb", "2006 honda civic", "1920x1080 monitor", "dinner @ home", "pizza 90210", "205/55 r16"]
ORDINARY += ["ford f150 2015 mats", "ram 1500 2019 cover", "tires 225/45 17", "tax 2025 2026", "nba 2026-2027"]


@pytest.mark.parametrize("query", PERSONAL + ORDINARY)
def test_addresses_and_long_numbers_look_private_to_python_and_polars_alike(query):
    assert looks_private(query) == look_private(pl.Series([query])).item() == (query in PERSONAL)
