"""`python -m spacy_hdspace` is the `hdspace` command."""

from .cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
