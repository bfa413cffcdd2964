"""Plotly figures, as plain dictionaries. They draw results, and work none out."""
