"""Which pods run where, counted for each selector that any pod's rules use."""
