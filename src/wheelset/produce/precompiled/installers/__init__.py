"""The configuration of pip and uv: where they look for wheels, and how they connect."""
