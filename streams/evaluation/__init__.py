"""`adtide evaluate`: how well adtide and its alternatives do on a log. Start at `ads` or `keywords`."""
