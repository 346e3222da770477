"""Pruning and recompressing the CUDA code of binaries that are already built."""
