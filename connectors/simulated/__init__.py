"""A cluster in memory, on a virtual clock, behind the same client interface as a real one.

`api` is the API server, `controllers` stand in for everything else that writes to it, `scenario`
turns manifests into timed steps, and `world` puts them together.
"""
