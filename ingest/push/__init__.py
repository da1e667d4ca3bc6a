"""Sending files to a team's server, and the route that takes them."""
