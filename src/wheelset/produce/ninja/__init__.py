"""Makes a Ninja build follow what its steps really read, whatever the dates say."""
