"""Measurements of speed and quality. Run them on an idle machine; see docs/benchmarks.md."""
