"""Maximum entropy discrimination: flat, structured and partly observed."""
