"""The rules, in one file for each family of kinds."""
