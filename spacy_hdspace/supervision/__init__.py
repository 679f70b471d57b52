"""Learning from few labels: label inference for unlabelled texts, and example selection."""
