"""A run as one page of HTML, with no script and no other file."""
