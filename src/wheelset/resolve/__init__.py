"""Turns a project and an invocation into a plan. Variants, conditions and templates exist only here."""
