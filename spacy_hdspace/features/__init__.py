"""Feature families: what the encoder reads from a Doc. Importing this package stays cheap."""
