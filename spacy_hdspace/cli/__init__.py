"""The `hdspace` command: its options, input files, output files and reports."""
