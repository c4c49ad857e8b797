"""Datasets, their true values, file readers and relationship matrices."""
