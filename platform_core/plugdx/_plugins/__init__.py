"""Finding, describing and scaffolding plugins, and the base of their options."""
