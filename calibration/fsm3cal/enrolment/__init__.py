"""What happens to signal before it is stored in a bank."""
