"""What `why` tells of each kind of subject. `reckon.audit.why` puts them together."""
