"""Taking a cluster over from Volcano or Kueue, and handing it back.

Either is first a plan, made by reading alone, which is all that `--dry-run` prints. A plan holds
only what is still to do, so one that was cut short is finished by making and running it again.
"""
