"""From a study to the jobs that its store lacks. Making a plan writes nothing, and imports nothing heavy."""
