"""What the graph must hold, counted from the lines that the broker acknowledged, with none of adtide's code."""

import json
from collections import Counter
from itertools import combinations


class Oracle:
    """Takes only queries that are normalised already, with words of letters and digits."""

    def __init__(self):
        self.events = 0
        self.refused = set()
        """The topic, partition, offset and line of each event that must be a dead letter."""
        self._ids = set()
        self._query_of = {}
        self._searches = Counter()
        self._clicks = Counter()

    def count(self, line):
        """A click that has no query comes after its search."""
        event = json.loads(line)
        self.events += 1
        if event_id := event.get("id"):
            if ("ad" in event, event_id) in self._ids:
                return
            self._ids.add(("ad" in event, event_id))
        if "ad" in event:
            self._clicks[event.get("query") or self._query_of[event["query_id"]], event["ad"]] += 1
        else:
            self._searches[event["query"],] += 1
            self._query_of[event_id] = event["query"]

    def views(self):
        pairs = Counter()
        for (query,), searches in self._searches.items():
            for pair in combinations(sorted(set(query.split())), 2):
                pairs[pair] += searches
        return {"query_volumes": self._searches, "query_clicks": self._clicks, "word_pairs": pairs}
