from reckon.connectors.driver.slices import dropped_fields, layouts


def sizes(layout):
    return [(len(s.get("sharedCounters", ())), len(s.get("devices", ()))) for s in layout]


def test_devices_are_split_in_order_at_the_limit(inventory_of):
    [layout] = layouts(inventory_of("devices: [{name: gpu, count: 300}]"))

    assert sizes(layout) == [(0, 128), (0, 128), (0, 44)]
    assert [d["name"] for s in layout for d in s["devices"]] == [f"gpu-{n}" for n in range(300)]


def test_taints_halve_the_limit(inventory_of):
    text = "devices: [{name: gpu, count: 100, taints: [{key: a, effect: NoSchedule}]}]"

    assert sizes(*layouts(inventory_of(text))) == [(0, 64), (0, 36)]


def test_no_devices_are_one_empty_slice(inventory_of):
    assert layouts(inventory_of("devices: []")) == [[{}]]


def test_counters_go_beside_their_devices_or_apart(inventory_of):
    beside, apart = layouts(
        inventory_of("""
            sharedCounters:
              - {name: card, count: 20, counters: {memory: 2, cores: 2}}
            devices:
              - {name: left, count: 20, consumesCounters: {card-$(index): {memory: 1}}}
              - {name: right, count: 20, consumesCounters: {card-$(index): {memory: 1}}}
        """)
    )

    assert sizes(beside) == [(16, 32), (4, 8)]
    for contents in beside:
        consumed = {d["consumesCounters"][0]["counterSet"] for d in contents["devices"]}
        assert consumed == {found["name"] for found in contents["sharedCounters"]}
    assert sizes(apart) == [(8, 0), (8, 0), (4, 0), (0, 40)]


def test_a_device_on_two_counter_sets_keeps_both_in_one_slice(inventory_of):
    beside, _ = layouts(
        inventory_of("""
            sharedCounters:
              - {name: card, count: 2, counters: {memory: 2}}
            devices:
              - {name: left, count: 40, consumesCounters: {card-0: {memory: 1}}}
              - {name: right, count: 40, consumesCounters: {card-1: {memory: 1}}}
              - {name: plain}
              - {name: both, consumesCounters: {card-0: {memory: 1}, card-1: {memory: 1}}}
        """)
    )

    assert sizes(beside) == [(2, 81), (0, 1)]


def test_dropped_fields_are_found_at_any_depth():
    sent = {"devices": [{"taints": [1], "capacity": {"a": {"value": "1", "requestPolicy": {}}}}]}
    stored = {"devices": [{"capacity": {"a": {"value": "1"}}}]}

    assert list(dropped_fields(sent, stored)) == ["taints", "requestPolicy"]
    assert list(dropped_fields(sent, sent)) == []
