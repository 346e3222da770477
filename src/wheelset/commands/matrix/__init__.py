"""`--matrix` and `--missing`: the builds of a whole release."""
