"""A config's keys, how it is read, and how it is resolved against the defaults."""
