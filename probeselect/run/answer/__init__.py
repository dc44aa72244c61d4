"""Which evaluation is the answer, and the repeats that vouch for it."""
