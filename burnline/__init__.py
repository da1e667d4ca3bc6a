"""The library that the ingester, the dashboard and the command share."""
