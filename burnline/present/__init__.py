"""Wording, tables, charts and markup, made from numbers. No Streamlit."""
