"""The classifiers under comparison, behind one interface."""
