"""Files to hand over. They are made from the same analysis and markup as the pages. No Streamlit."""
