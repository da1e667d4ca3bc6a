"""Traces in the formats of other tools. No Streamlit."""
