"""Ways to call a model: vendors' CLIs in `cli`, HTTP APIs in `api`, and a small one in `local`."""
