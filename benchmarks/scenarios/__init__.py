"""One module for each scenario, found by its file name.

Its docstring's first line describes it in `--help`, and `measure(trial)` runs it once and returns
a `Result`. It fails if the outcome is wrong: a wrong answer has no speed. A missed target
does not fail it, but is reported as missed.
"""
