"""Both pipelines as scikit-learn classifiers. Fitting writes no file and starts no MLflow run."""

from ._classifiers import DeepTagClassifier, MoDNClassifier

__all__ = ["DeepTagClassifier", "MoDNClassifier"]
