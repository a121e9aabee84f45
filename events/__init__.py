"""The vocabulary of the log, its Avro form, and the log itself. Imports nothing else of ours."""
