"""The words of the simulated site. Products are ordinary nouns, and every brand is invented."""

from collections.abc import Iterator
from itertools import count, islice, product
from typing import NamedTuple

import numpy as np


class Market(NamedTuple):
    products: tuple[str, ...]
    features: tuple[str, ...]
    brands: tuple[str, ...]
    """Rivals: they share their neighbours, and never meet in one query."""


INTENTS = ("reviews", "sale", "price", "deals", "online", "warranty", "outlet", "guide")

_READABLE = (
    ("running shoes, trail shoes, sneakers, hiking boots", "cushioned, wide, womens, mens, waterproof, marathon"),
    ("camera, zoom lens, tripod, camcorder", "mirrorless, compact, 4k, digital, underwater, telephoto"),
    ("espresso machine, coffee grinder, kettle, milk frother", "automatic, steel, barista, manual, copper, electric"),
    ("laptop, monitor, keyboard, tablet", "gaming, thin, touchscreen, refurbished, oled, student"),
    ("mattress, pillow, duvet, bed frame", "firm, latex, king, cooling, organic, foam"),
    ("road bike, helmet, bike lock, saddle", "carbon, folding, commuter, gravel, kids, racing"),
    ("headphones, speaker, earbuds, soundbar", "wireless, bluetooth, studio, bass, portable, stereo"),
    ("dog food, cat litter, leash, pet carrier", "puppy, senior, natural, grain-free, washable, vet"),
    ("drill, circular saw, sander, wrench", "cordless, brushless, 18v, hammer, heavy-duty, pneumatic"),
    ("tent, sleeping bag, backpack, camp stove", "ultralight, family, winter, alpine, down, expedition"),
)
_PRODUCTS, _FEATURES = 4, 6
_ENDINGS = ("x", "n", "r", "l", "s", "k")


def invented_words(rng: np.random.Generator) -> Iterator[str]:
    """Distinct words that can be pronounced, without end. The first few thousand are short."""
    syllables = ["".join(sounds) for sounds in product("bdfklmnprtvz", "aeiou")]
    for length in count(2):
        shape = (*[len(syllables)] * length, len(_ENDINGS))
        for number in rng.permutation(np.prod(shape)):
            *body, ending = np.unravel_index(number, shape)
            yield "".join(syllables[sound] for sound in body) + _ENDINGS[ending]


def make_markets(markets: int, brands: int, rng: np.random.Generator) -> list[Market]:
    """The readable markets first, and then as many invented ones as it takes."""
    readable = [(tuple(products.split(", ")), tuple(features.split(", "))) for products, features in _READABLE]
    taken = {word for market in readable for phrases in market for phrase in phrases for word in phrase.split()}
    words = (word for word in invented_words(rng) if word not in taken)

    def invent(amount: int) -> tuple[str, ...]:
        return tuple(islice(words, amount))

    invented = ((invent(_PRODUCTS), invent(_FEATURES)) for _ in range(markets - len(readable)))
    return [Market(*nouns, invent(brands)) for nouns in (*readable[:markets], *invented)]
