"""The trace model, with its codes, periods and zones."""
