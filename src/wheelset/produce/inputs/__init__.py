"""Learning what a build read and looked for, and telling whether any of that has changed."""
