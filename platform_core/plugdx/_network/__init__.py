"""The torch side of a model: members, the two pipelines, and their assembly from parts."""
