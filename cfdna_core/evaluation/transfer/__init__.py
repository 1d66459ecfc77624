"""Whether a cancer score works in a domain that it never saw."""
