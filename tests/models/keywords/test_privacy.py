import polars as pl
import pytest

from models.keywords.privacy import PRIVATE, looks_private

PERSONAL = [
    "jo.doe@example.com login",
    "jo @ example.com",
    "call (202) 555-0100",
    "+44 20 7946 0000",
    "4111 1111 1111 1111",
    "card 4111111111111111",
    "ssn 078-05-1120",
    "电话13800138000",
    "هاتف ٠٥٠١٢٣٤٥٦٧",
]
ORDINARY = ["iphone 15 128 gb", "2006 honda civic", "1920x1080 monitor", "dinner @ home", "pizza 90210", "205/55 r16"]


@pytest.mark.parametrize("query", PERSONAL + ORDINARY)
def test_addresses_and_long_numbers_look_private_to_python_and_polars_alike(query):
    assert looks_private(query) == pl.Series([query]).str.contains(PRIVATE).item() == (query in PERSONAL)
