"""What stores and runs were made from, piece by piece and by content."""
