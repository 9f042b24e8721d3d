"""What a pull request is made from, its verdict, and how that is worded."""
