"""Questions put to a log. They only read it, and need no cluster."""
