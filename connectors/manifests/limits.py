"""How much input is taken. Past any of these, reading stops at once with the reason."""

MIB = 2**20

LARGEST_FILE_BYTES = 128 * MIB
DEEPEST_NESTING = 100
# What aliases may add to one file, counting each value as its text and a few bytes of syntax.
LARGEST_ALIAS_EXPANSION_BYTES = 32 * MIB
SYNTAX_BYTES = 8
