"""`wheelset init`: starters, and translations of other backends' configuration."""
