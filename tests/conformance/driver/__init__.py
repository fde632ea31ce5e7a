"""The driver API. Its probe and types also serve the textures suite."""
