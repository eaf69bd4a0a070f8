"""Compares pier with other event loops. docs/performance.md describes the method."""
