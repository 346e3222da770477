"""The translation of a scikit-build-core project."""
