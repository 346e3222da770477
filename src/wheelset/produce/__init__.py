"""The producers. Each takes a `Context` and returns what it `Produced`."""
