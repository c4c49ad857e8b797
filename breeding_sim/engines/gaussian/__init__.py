"""What is exact once the variances are given. Every engine for the mixed model builds on it."""
