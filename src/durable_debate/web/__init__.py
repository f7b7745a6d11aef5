"""The HTTP API and the page. They store no debate themselves, and go through the client."""
