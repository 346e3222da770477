from sample._native import value

__all__ = ["value"]
