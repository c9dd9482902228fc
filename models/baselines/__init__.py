"""What the blend has to beat.

Each baseline is built from clicks (`user`, which may be null, `query`, `ad`, `count`), and its `rank(asks, top)` gives
the best ads for each row (`user`, `query`) of `asks`.
"""
