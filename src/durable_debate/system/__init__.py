"""The machine: files, processes, ports and fetched programs. It knows nothing of debates."""
