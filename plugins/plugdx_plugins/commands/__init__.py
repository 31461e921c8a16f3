"""The built-in commands that use, judge and watch a model, and those that get a user started."""
