"""Builds that compile nothing, and take a precompiled wheel's binaries once they are proven to match."""
