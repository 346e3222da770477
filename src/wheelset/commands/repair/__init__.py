"""`wheelset repair`: bundles and links the libraries of finished wheels, and gives them their platform tag."""
