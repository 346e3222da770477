"""The only code that knows the order of stages: load, resolve, produce, assemble, split, link, write."""
