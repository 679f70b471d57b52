"""Markdown tables, plots and the generated blocks of the documentation."""
