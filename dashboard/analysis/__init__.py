"""Questions put to the store. Pages, reports and the terminal all get their figures here. No Streamlit."""
