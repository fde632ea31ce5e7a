"""The texture cases, one area to a module."""
