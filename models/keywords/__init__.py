"""Keyword suggestion: a seed's rivals from the query graph, and the queries worth bidding on."""
