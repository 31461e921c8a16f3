"""How new records differ from a model's reference figures, without their labels."""
