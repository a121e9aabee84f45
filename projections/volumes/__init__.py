"""Storage: what there is, who has it where, and what a waiting pod needs of it."""
