"""The subcommands, grouped by what they do."""
