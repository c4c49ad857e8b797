"""The sections on a study's programmes: their schemes, their course, and which gains most."""
