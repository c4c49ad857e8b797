"""The folder of intermediate results: its names, its lock and the formats of its files."""
