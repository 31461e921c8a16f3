"""What each command does, from the user's files to what it writes."""
