"""What a Doc carries in user_data, and the vectors that are computed from it."""
