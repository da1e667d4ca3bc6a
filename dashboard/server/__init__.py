"""Running the pages behind a sign-in, beside the receiving routes."""
