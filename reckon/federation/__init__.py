"""Running a hub with members: their connectors, and telling when one has gone silent."""
