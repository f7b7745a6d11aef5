"""Debates over HTTP and in the browser. It keeps nothing: the client has all there is."""
