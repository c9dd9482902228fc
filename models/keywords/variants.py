"""Tells when two wordings are the same keyword, with no language's grammar."""

from collections.abc import Sequence
from os.path import commonprefix


def same_word(first: str, second: str) -> bool:
    """Whether they differ only by a short ending (shoes, batteries, tische) or a dropped letter (mortage)."""
    if first == second:
        return True
    short, long = sorted((first, second), key=len)
    if len(short) < 3 or short[:3] != long[:3] or any(map(str.isdigit, short[-1] + long[-2:])):
        return False
    stem = len(commonprefix([short, long]))  # noqa: RUF071 (these are words, not paths)
    if stem == len(short):
        return len(long) - stem <= (1 if stem == 3 else 2)
    if len(short) >= 7 and short[stem:] == long[stem + 1 :] and long[stem].isalpha():
        return True
    return stem == len(short) - 1 >= 4 and len(long) - stem in (2, 3)


class Wordings:
    """Keywords seen so far. Word order, endings and spaces do not make a new one."""

    def __init__(self) -> None:
        self._joined: set[str] = set()
        self._by_start: dict[str, list[list[str]]] = {}

    def add(self, words: Sequence[str]) -> bool:
        """Says whether these words were new."""
        ordered, joined = sorted(set(words)), "".join(words).replace("-", "").replace("'", "")
        alike = self._by_start.setdefault(" ".join(word[:3] for word in ordered), [])
        if joined in self._joined or any(all(map(same_word, ordered, other)) for other in alike):
            return False
        self._joined.add(joined)
        alike.append(ordered)
        return True
