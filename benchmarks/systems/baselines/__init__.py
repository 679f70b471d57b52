"""The classifiers that people would use instead of this package."""
