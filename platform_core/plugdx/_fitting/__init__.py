"""From records to a fitted model, with no folder and no MLflow run."""
