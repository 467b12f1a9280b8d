"""The world of the suite `terminal`: jobs with obligations, done in a real shell."""
