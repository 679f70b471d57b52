"""From table cells to texts, labels and context values."""
