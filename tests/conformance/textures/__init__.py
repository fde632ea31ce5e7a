"""Arrays, textures and surfaces."""
