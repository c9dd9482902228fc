"""Topic models: incremental LightLDA, and the keyword paper's method with its Gibbs baseline."""
