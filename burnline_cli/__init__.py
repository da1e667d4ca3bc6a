"""The `burnline` command."""
