"""From aligned reads to profiles.

`scanning` turns a file into batches of fragments, `tally` counts them against a `genome`, and
`extraction` does that for many files and makes the tables.
"""
