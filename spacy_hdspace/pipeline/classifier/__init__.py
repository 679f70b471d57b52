"""The `hdspace_textcat` component, and the classes that it delegates to."""
