"""The kernel that reads an ask's rows, and gathers the evidence for its most promising ads."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit

from models.ads import contexts, histories, tallies
from models.ads.contexts import WORDS
from models.ads.rows import Floats, Ints, Records, Rows

# Each field, with the value under which it hardly matters. A share is of the votes in a context. Words are weighed
# by rarity. `own` is the user's clicks for this query, `user` for any, and `like` for queries that share words with it.
AD_SCALES = {
    **dict.fromkeys(["query_share", "query_recent", "pair_share", "pair_best", "popular"], 0.002),
    **dict.fromkeys(["word_share", "word_best", "word_rarest", "word_first", "word_last", "word_recent"], 0.002),
    **dict.fromkeys(["focus_share", "focus_best", "own_share", "own_new", "user_new", "promise"], 0.002),
    **dict.fromkeys(["word_cover", "pair_cover", "user_week", "user_cover", "like_best", "like_sum", "like_new"], 0.05),
    **dict.fromkeys(["query_votes", "word_count", "word_votes", "word_most", "word_lift"], 0.3),
    **dict.fromkeys(["own_clicks", "own_hours", "user_clicks", "user_queries"], 0.3),
    **dict.fromkeys(["text_cover", "keyword"], 0.05),
}
AD_EVIDENCE = np.dtype([(name, "f4") for name in (*AD_SCALES, "hits", "seen")])

ASK_FEATURES = (
    *("words", "unknown_words", "rarest_votes", "query_votes", "query_hours"),
    *("user_clicks", "user_queries", "user_hours", "own_clicks", "like_best"),
)
ASK_EVIDENCE = np.dtype([(name, "f4") for name in (*ASK_FEATURES, "hits", "seen", "all_hits", "all_seen")])

NEVER = 3000.0
"""The hours since something that has not happened, and the most that any count tells."""

_HOUR = 3600
_MOST_FOUND = (contexts.ANY_AD + 1) * tallies.CAPACITY + histories.CAPACITY


class Sources(NamedTuple):
    """What asks draw on. `tally_of` has the columns of `Contexts.keys`, and `given` is padded with zeros."""

    words: Ints
    queries: Ints
    tallies: Rows
    tally_of: Ints
    histories: Rows
    history_of: Ints
    given: Ints


class Stock(NamedTuple):
    """Which ads may rank: those of the sorted `ads` that are `active`, and the rest if `unlisted`."""

    ads: Ints
    active: np.ndarray
    unlisted: bool

    def may_rank(self, ads: Ints) -> np.ndarray:
        exceptions = pl.Series(self.ads[self.active != self.unlisted]).implode()
        return (pl.Series(ads).is_in(exceptions) != self.unlisted).to_numpy()


class _Pool(NamedTuple):
    """The ads found for one ask. `slots` is a hash table of their places, and the last of `slots` their number."""

    slots: Ints
    ads: Ints
    evidence: Records
    covered: Ints
    blank: Records


@njit(cache=True)
def gather(sources: Sources, stock: Stock, now: int, width: int) -> tuple[Ints, Records, Records]:
    """For each ask the given ads in their columns, then the best `width` others; their evidence; and the ask's own.

    An ad that may not rank is a zero, like the padding.
    """
    asks, given = sources.given.shape
    ads = np.zeros((asks, given + width), np.int64)
    evidence, about = np.zeros(ads.shape, AD_EVIDENCE), np.zeros(asks, ASK_EVIDENCE)
    most = _MOST_FOUND + given
    slots = np.zeros(2 ** int(np.log2(most) + 2) + 1, np.int64)
    pool = _Pool(
        slots, np.empty(most, np.int64), np.empty(most, AD_EVIDENCE), np.empty(most, np.int64), np.zeros(1, AD_EVIDENCE)
    )
    for ask in range(asks):
        slots[:] = 0
        for ad in sources.given[ask]:
            _find(pool, ad)
        others = slots[-1]
        rarity = _read_tallies(pool, sources.tallies, sources.tally_of[ask], sources.words[ask], about[ask], now)
        history = _row(sources.histories, sources.history_of[ask])
        _read_history(pool, history, sources.queries[ask], sources.words[ask], rarity, about[ask], now)
        doubt = _weigh(pool.evidence[: slots[-1]], about[ask])
        for column, ad in enumerate(sources.given[ask]):
            if ad and _may_rank(stock, ad, True):  # whoever gives an unlisted ad vouches for it
                ads[ask, column], evidence[ask, column] = ad, pool.evidence[_find(pool, ad)]
        column = given
        for place in others + np.argsort(doubt[others:]):
            if column == given + width:
                break
            if _may_rank(stock, pool.ads[place], stock.unlisted):
                ads[ask, column], evidence[ask, column] = pool.ads[place], pool.evidence[place]
                column += 1
    return ads, evidence, about


@njit(cache=True)
def _may_rank(stock: Stock, ad: int, unlisted: bool) -> bool:
    place = np.searchsorted(stock.ads, ad)
    return bool(stock.active[place]) if place < len(stock.ads) and stock.ads[place] == ad else unlisted


@njit(cache=True)
def _row(rows: Rows, row: int) -> Records:
    return rows.entries[rows.starts[row] : rows.starts[row + 1]]


@njit(cache=True, inline="always")
def _find(pool: _Pool, ad: int) -> int:
    """The ad's place in the pool, which it joins if it is new."""
    mask = len(pool.slots) - 2
    slot = ad >> 8 & mask
    while pool.slots[slot] and pool.ads[pool.slots[slot] - 1] != ad:
        slot = slot + 1 & mask
    if not pool.slots[slot]:
        place = pool.slots[-1]
        pool.ads[place], pool.evidence[place], pool.covered[place] = ad, pool.blank[0], 0
        pool.slots[slot] = pool.slots[-1] = place + 1
    return int(pool.slots[slot] - 1)


@njit(cache=True)
def _read_tallies(pool: _Pool, rows: Rows, tally_of: Ints, words: Ints, ask: np.void, now: int) -> Floats:
    """Returns the words' weights, which are larger for rarer words and sum to one."""
    count = int(np.count_nonzero(words))
    ask["words"], ask["query_hours"] = count, NEVER
    tally = _row(rows, tally_of[contexts.QUERY])
    for entry in tally[1:]:
        ad, total = pool.evidence[_find(pool, entry["ad"])], tally[0]
        ad["query_votes"], ad["hits"], ad["seen"] = entry["votes"], entry["hits"], entry["seen"]
        ad["query_share"] = entry["votes"] / (total["votes"] + 1)
        ad["query_recent"] = entry["recent"] / (total["recent"] + 1)
        ask["query_votes"], ask["hits"], ask["seen"] = total["votes"], total["hits"], total["seen"]
        ask["query_hours"] = (now - total["ad"]) / _HOUR
    for column in range(contexts.FIRST_PAIR, contexts.POPULAR):
        tally = _row(rows, tally_of[column])
        for entry in tally[1:]:
            ad, share = pool.evidence[_find(pool, entry["ad"])], entry["votes"] / (tally[0]["votes"] + 1)
            ad["pair_share"] += share / count
            ad["pair_cover"] += 1 / count
            ad["pair_best"] = max(ad["pair_best"], share)
    tally = _row(rows, tally_of[contexts.POPULAR])
    for entry in tally[1:]:
        pool.evidence[_find(pool, entry["ad"])]["popular"] = entry["votes"] / (tally[0]["votes"] + 1)
        ask["all_hits"], ask["all_seen"] = tally[0]["hits"], tally[0]["seen"]
    _read_catalogue(pool, rows, tally_of, count)
    return _read_words(pool, rows, tally_of[contexts.FIRST_WORD : contexts.FIRST_WORD + count], ask)


@njit(cache=True)
def _rarity(rows: Rows, tally_of: Ints) -> tuple[Floats, Floats]:
    """The votes of each word, and its weight."""
    votes = np.zeros(len(tally_of), np.float32)
    for word, row in enumerate(tally_of):
        for total in _row(rows, row)[:1]:
            votes[word] = total["votes"]
    rarity = np.float32(1) / np.log(votes + np.float32(3))
    return votes, rarity / rarity.sum()


@njit(cache=True)
def _read_words(pool: _Pool, rows: Rows, tally_of: Ints, ask: np.void) -> Floats:
    votes, rarity = _rarity(rows, tally_of)
    ask["rarest_votes"], rarest = NEVER, -1
    for word, total in enumerate(votes):
        ask["unknown_words"] += total == 0
        if total > 0 and (rarest < 0 or total < votes[rarest]):
            ask["rarest_votes"], rarest = total, word
    for word, row in enumerate(tally_of):
        tally, weight, spread = _row(rows, row), rarity[word], np.sqrt(votes[word] + 1)
        for entry in tally[1:]:
            ad, share = pool.evidence[_find(pool, entry["ad"])], entry["votes"] / (votes[word] + 1)
            ad["word_share"] += weight * share
            ad["word_recent"] += weight * entry["recent"] / (tally[0]["recent"] + 1)
            ad["word_best"] = max(ad["word_best"], share)
            ad["word_rarest"] += share * (word == rarest)
            ad["word_first"] += share * (word == 0)
            ad["word_last"] += share * (word == len(votes) - 1)
            ad["word_cover"] += weight
            ad["word_count"] += 1
            ad["word_votes"] += weight * entry["votes"]
            ad["word_most"] = max(ad["word_most"], entry["votes"])
            ad["word_lift"] += entry["votes"] / spread
            ad["focus_share"] += weight * entry["focus"] / (tally[0]["focus"] + 0.1)
            ad["focus_best"] = max(ad["focus_best"], entry["focus"] / (tally[0]["focus"] + 0.5))
    return rarity


@njit(cache=True)
def _read_catalogue(pool: _Pool, rows: Rows, tally_of: Ints, count: int) -> None:
    for entry in _row(rows, tally_of[contexts.KEYWORD])[1:]:
        pool.evidence[_find(pool, entry["ad"])]["keyword"] = 1
    by_word = tally_of[contexts.FIRST_AD_WORD : contexts.FIRST_AD_WORD + count]
    _, rarity = _rarity(rows, by_word)
    for word, row in enumerate(by_word):
        for entry in _row(rows, row)[1:]:
            pool.evidence[_find(pool, entry["ad"])]["text_cover"] += rarity[word]
    for entry in _row(rows, tally_of[contexts.ANY_AD])[1:]:
        _find(pool, entry["ad"])


@njit(cache=True)
def _read_history(
    pool: _Pool, history: Records, query: int, words: Ints, rarity: Floats, ask: np.void, now: int
) -> None:
    ask["user_hours"], ask["user_queries"] = NEVER, len(history)
    for entry in history:
        place = _find(pool, entry["ad"])
        ad, clicks, hours = pool.evidence[place], entry["clicks"], max(now - entry["at"], 0) / _HOUR
        ask["user_clicks"] += clicks
        ask["user_hours"], ad["user_new"] = hours, 1 / (1 + hours)
        ad["user_clicks"] += clicks
        ad["user_queries"] += 1
        ad["user_week"] += np.sqrt(clicks) / (1 + hours / 168) ** 2
        likeness, shared, length = 0.0, 0, 0
        for own in range(WORDS):
            length += entry["words"][own] != 0
            for word in range(len(rarity)):
                if entry["words"][own] == np.int32(words[word]):
                    likeness, shared = likeness + rarity[word], shared + 1
                    ad["user_cover"] += rarity[word] * (~pool.covered[place] >> word & 1)
                    pool.covered[place] |= 1 << word
        if entry["query"] == query:
            ad["own_clicks"], ad["own_new"] = clicks, 1 / (1 + hours)
            ad["own_hours"] = (entry["at"] - entry["first"]) / _HOUR
            ask["own_clicks"] += clicks
        elif shared:
            likeness *= np.sqrt(shared / length)
            ad["like_best"], ask["like_best"] = max(ad["like_best"], likeness), max(ask["like_best"], likeness)
            ad["like_sum"] += likeness**2 * np.sqrt(clicks)
            ad["like_new"] += likeness / (1 + hours / 48)


@njit(cache=True)
def _weigh(evidence: Records, ask: np.void) -> Floats:
    """Sets each ad's promise, and returns the negatives. It picks the candidates, and ranks until the blend learns."""
    doubt = np.empty(len(evidence), np.float32)
    for place, ad in enumerate(evidence):
        ad["own_share"] = ad["own_clicks"] / (ask["own_clicks"] + 0.5)
        of_query = 4 * ad["own_share"] + 1.5 * ad["query_share"] + ad["query_recent"]
        of_words = 0.5 * (ad["word_share"] + ad["pair_share"]) + 0.3 * ad["focus_share"] + 0.003 * ad["word_cover"]
        of_user = 0.1 * ad["like_best"] ** 2 + 0.02 * ad["like_sum"] + 0.4 * ad["user_week"] / (80 + ask["user_clicks"])
        of_copy = 0.3 * ad["keyword"] + 0.2 * ad["text_cover"] ** 2
        ad["promise"] = of_query + of_words + of_user + of_copy + 0.2 * ad["popular"] / (1 + ask["words"])
        doubt[place] = -ad["promise"]
    return doubt
