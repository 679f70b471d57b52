"""Tools built on the encoder: similarity, search, clustering, probing and word spaces."""
