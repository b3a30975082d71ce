"""Runs Python UDFs for the server. docs/architecture.md describes the protocol.

A worker must run the same Python version as the client, so the `tenon` package keeps to the syntax of Python 3.10.
"""
