"""Admission: the defaults and refusals that objects meet on their way into the cluster.

The rules are plain functions, which the HTTPS server and the simulated cluster both call.
"""
