"""Ad ranking: decayed counts, the features drawn from them, and the blend that weighs them."""
