"""Builds that compile nothing, and take a donor wheel's binaries once they are proven to match."""
