"""The bill: from the Console's files and the API to the latest figures for each day."""
