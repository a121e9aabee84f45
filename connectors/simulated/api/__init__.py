"""The API server: storage, the verbs, and the defaults and refusals that matter to scheduling."""
