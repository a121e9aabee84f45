"""Storage, into the log. Attributes, parameters and references to Secrets stay out of it."""
