"""The model with traits, environments, fields or a pedigree: terms with layers, and their prior."""
