"""A period's figures. These queries read only public views and create nothing, so another engine can run them."""
