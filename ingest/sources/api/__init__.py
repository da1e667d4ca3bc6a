"""Reading sessions from the Managed Agents API. Only GET requests are ever sent."""
