"""Datasets, timing, raw results and experiment discovery."""
