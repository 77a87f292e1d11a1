"""Figures. Each function draws on the axes it is given, or on a new figure."""
