"""The settings at which a promise is proved to hold, with a finite-sample guarantee."""
