"""The engine that runs feature families over a batch."""
