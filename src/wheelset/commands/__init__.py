"""What each command and hook does. Parsing arguments and rendering results is left to `cli`."""
