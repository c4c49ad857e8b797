"""From a study to the jobs that its store lacks. Planning writes nothing, and imports nothing heavy."""
