"""From a project and a call to a plan. Variants, conditions and templates exist only here."""
