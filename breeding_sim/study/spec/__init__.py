"""What a study is: its YAML keys, and its grid of scenarios."""
