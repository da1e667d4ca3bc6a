"""What people add to a trace or take away. It survives a rebuild."""
