"""MLflow's runs and model registry, for commands. Log no record of a patient."""

from ._tracking import Registration, Run, check_tracking, holder_of, reopened

__all__ = ["Registration", "Run", "check_tracking", "holder_of", "reopened"]
