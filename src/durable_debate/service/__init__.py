"""Running it: the worker, the plugin, the local supervisor, and connections to Temporal."""
