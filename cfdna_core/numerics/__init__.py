"""Mathematics on plain arrays, which knows nothing of cfDNA."""
