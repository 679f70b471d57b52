"""Grouping unlabelled texts into named clusters. Needs the `sklearn` extra."""

from .texts import Cluster, Clustering, cluster_texts

__all__ = ["Cluster", "Clustering", "cluster_texts"]
