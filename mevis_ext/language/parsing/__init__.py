"""Reading a sentence as a query about tracks."""
