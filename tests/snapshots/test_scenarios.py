"""Other features' scenarios, played again with frequent snapshots, and restored along the way.

These few have between them nearly all that a snapshot can hold. RECKON_RESTORES=1 checks them all.
"""

from importlib import import_module

import pytest

from reckon.audit.verification import verify
from reckon.snapshots.taking import Snapshotter
from tests.snapshots.exactness import check_restores

SCENARIOS = {
    "dra.test_recovery": [
        "pods_that_joined_a_claim_at_different_times_all_leave_its_silent_device"
    ],
    "dra.test_reported_faults": [
        "kubernetes_140802_a_partition_that_is_no_longer_published_is_charged_until_released"
    ],
    "jobs.test_elastic": ["a_slice_is_withdrawn_when_the_job_no_longer_wants_to_grow"],
    "neighbours.test_tickets": ["a_group_of_plain_pods_is_drawn_to_its_own_labels"],
    "pod_jobs.test_groups": [
        "a_group_does_not_take_somebody_elses_workload",
        "a_group_that_may_not_be_retried_finishes_when_all_its_pods_have_ended",
    ],
    "pod_jobs.test_parents": [
        "by_its_scale_subresource_it_shrinks_in_place_and_starts_again_to_grow",
        "each_replica_of_a_leader_worker_set_is_admitted_by_itself",
    ],
    "quota.test_devices": ["a_class_whose_quota_is_spent_gives_way_to_the_next_choice"],
    "quota.test_eviction": [
        "a_preemptor_turns_to_another_victim_when_a_deletion_is_refused",
        "a_workload_turns_to_another_victim_when_a_deletion_is_refused",
    ],
    "quota.test_reservations": [
        "a_reservation_lets_the_job_that_it_waits_for_start_its_later_pods"
    ],
    "quota.test_tickets": [
        "editing_a_priority_class_changes_who_may_preempt_whom",
        "the_local_queue_that_has_used_less_goes_first",
    ],
    "scheduling.test_repair": ["bare_pods_are_reported_once_and_left_running"],
    "shadow.test_advice": [
        "a_constraint_that_reckon_lacks_is_not_held_against_the_rival",
        "a_gang_that_the_rival_started_in_part_is_reported_and_left_alone",
    ],
    "tickets.test_deadlines": ["with_block_admission_they_start_one_at_a_time_in_all_queues"],
    "topology.test_levels": ["a_gang_takes_the_tightest_rack_that_fits"],
    "vgpu.test_work": ["a_node_takes_its_cards_with_it"],
    "volcano_flows.test_cron": ["without_webhooks_a_wrong_one_is_told_once"],
    "volcano_jobs.test_lifecycle": [
        "a_command_that_does_not_apply_is_dropped_and_not_kept_for_later",
        "pods_that_fail_together_spend_one_retry",
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize(("module", "name"), [(m, n) for m in SCENARIOS for n in SCENARIOS[m]])
def test_scenario(module, name, often, monkeypatch):
    stores, start = set(), Snapshotter.__init__

    def noted(snapshotter, store, log):
        stores.add(store)
        start(snapshotter, store, log)

    monkeypatch.setattr(Snapshotter, "__init__", noted)
    getattr(import_module(f"tests.{module}"), f"test_{name}")()
    assert stores
    for store in stores:
        assert verify(store).problem == ""
        check_restores(store, about=10, following=2)
