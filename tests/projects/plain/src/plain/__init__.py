from plain._native import value

__all__ = ["value"]
