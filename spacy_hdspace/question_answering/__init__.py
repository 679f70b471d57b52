"""Question answering over triples. `nlp.add_pipe("hdspace_qa")` needs no import of this package."""
