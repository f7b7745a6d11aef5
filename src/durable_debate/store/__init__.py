"""What is kept on disk: records, their index, and the texts of calls."""
