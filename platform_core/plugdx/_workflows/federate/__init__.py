"""Training across sites whose records never leave them. A command plugin carries the messages."""
