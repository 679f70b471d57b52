"""The built-in feature families."""
