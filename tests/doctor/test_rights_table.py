"""The table of rights against the example role, and against what is watched."""

from itertools import product

import yaml

from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.rights import PURPOSES, Needed
from tests.cluster.program import ROLE


def essentials(rights):
    """Without those to one object that the same right to all objects covers."""
    return {each for each in rights if not each[3] or (*each[:3], "") not in rights}


def granted(role):
    return {
        right
        for rule in role["rules"]
        for right in product(
            rule["verbs"], rule["apiGroups"], rule["resources"], rule.get("resourceNames", [""])
        )
    }


def test_the_example_role_grants_just_what_the_table_lists():
    needed = {right[:4] for purpose in PURPOSES for right in purpose.rights}
    assert essentials(granted(yaml.safe_load(ROLE.read_text()))) == essentials(needed)


def test_the_table_lets_every_kind_be_watched_and_says_which_are_essential():
    for dialect, verb in product(DIALECTS, ("list", "watch")):
        wanted = verb, dialect.kind.group, dialect.kind.plural
        needs = {each.needed for each in PURPOSES if wanted in {r[:3] for r in each.rights}}
        assert needs, wanted
        assert (Needed.ALWAYS in needs) != dialect.dispensable, wanted
