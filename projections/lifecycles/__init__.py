"""The state of jobs: those that Reckon holds and starts, and those that it runs itself."""
