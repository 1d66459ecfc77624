"""Mathematics on plain arrays, which knows nothing of cfDNA."""

TINY = 1e-300  # stands in for zero in a divisor or a logarithm, and is lost beside any real value
