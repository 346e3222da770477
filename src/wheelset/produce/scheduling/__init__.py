"""Which compiles run, in what order, and how many at once."""
