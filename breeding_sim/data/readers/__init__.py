"""Readers of genotypes, phenotypes and relationship matrices."""
