"""One cluster's rows. Only those that may have changed are made again.

Nothing marks a node or a pool that has changed, so each is compared with what it was. Queues and
waiting workloads depend on one another, and are all made again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import msgspec

from reckon.audit import views
from reckon.audit.clusters import cluster_items
from reckon.audit.job_rows import job_item
from reckon.audit.jobs import JOB_KINDS, Logged, jobs_among, named_by
from reckon.audit.pending import Place, is_served, places, waits
from reckon.audit.privacy import Veil
from reckon.audit.queues import Counted, counted, forest
from reckon.engine.devices import DeviceMemo
from reckon.engine.devices.rows import DeviceRow, pool_row, rows_of_pool
from reckon.events.pod_jobs import ReplicatedSeen
from reckon.projections.cluster import Cluster
from reckon.projections.devices.pools import Pool, PoolKey
from reckon.projections.lifecycles.pod_jobs import party_key
from reckon.projections.survey import natural
from reckon.projections.workloads import Workload
from reckon.read_model.changes import Changed
from reckon.read_model.links import Links
from reckon.read_model.table import Entry, Table
from reckon.web.node_map import map_of


class Rows:
    def __init__(self, cluster: Cluster, tables: Mapping[str, Table]) -> None:
        self._cluster = cluster
        self._tables = tables
        self._counted: dict[str, Counted] = {}  # By workload, for those that are ours.
        self.counts = Counter[Counted]()
        self._waiting: dict[str, Workload] = {}
        self._owners = Links()  # From a workload to the owners of its ticket and its pods,
        self._hosts = Links()  # and to the nodes of its pods.
        self._named = Links()  # From a job to the keys that it names.
        self._held_up: set[str] = set()  # The jobs that give a reason, which anything may change.
        self._nodes: dict[str, object] = {}  # What each was, when its row was made.
        self._pools: dict[PoolKey, object] = {}
        self._devices: dict[str, list[DeviceRow]] = {}  # By pool.
        self._reach = Links()  # From a pool to its nodes.

    def update(self, changed: Changed) -> None:
        cluster, keys, jobs = self._cluster, changed.workloads, changed.subjects | self._held_up
        # A hub's job shows what happens in its member, which marks nothing here.
        errands = cluster.errands.by_uid
        for errand in filter(None, map(errands.get, jobs)):
            keys |= {each.key for each in errand.workloads}
        if changed.everything:
            keys |= cluster.workloads.keys()
            jobs |= {uid for uid, seen in cluster.objects.items() if isinstance(seen, Logged)}
            self._nodes, self._pools = dict.fromkeys(self._nodes), dict.fromkeys(self._pools)
        nodes = self._update_nodes() | self._update_pools()
        for key in keys:
            workload = cluster.workloads.get(key)
            self._update_workload(key, workload)
            jobs |= self._owners.link(key, _owners(workload))
            pods = workload.members.values() if workload else ()
            nodes |= self._hosts.link(key, {room.node for pod in pods if (room := pod.room)})
        lines = {each.workload.key: each for each in places(cluster, among=self._waiting.values())}
        self._update_jobs(jobs | self._named.sources(keys | changed.subjects), lines)
        self._update_map(nodes)
        self._put("pending", "", _pending(cluster, lines))
        items = enumerate(cluster_items(cluster))
        self._put("clusters", "", [(item["name"], (n,), item) for n, item in items])

    def update_queues(self, counts: Counter[Counted]) -> None:
        """Give it those of all the clusters that share its queues."""
        self._put("queues", "", [] if self._cluster.hub else _queues(self._cluster, counts))

    def _put(self, kind: str, source: str, entries: Iterator[Entry] | list[Entry]) -> None:
        self._tables[kind].replace(self._cluster.name, source, entries)

    def _update_workload(self, key: str, workload: Workload | None) -> None:
        cluster, entries = self._cluster, list[Entry]()
        self._waiting.pop(key, None)
        if before := self._counted.pop(key, None):
            self.counts[before] -= 1
            if not self.counts[before]:
                del self.counts[before]
        if workload and is_served(cluster, workload):
            item = views.workload_item(cluster, workload)
            entries.append(("", views.order_of_workload(item), item))
            self._counted[key] = counted(workload)
            self.counts[self._counted[key]] += 1
            if waits(workload):
                self._waiting[key] = workload
        self._put("workloads", key, entries)
        pods = (
            [views.pod_item(cluster, each) for each in workload.members.values()]
            if workload
            else []
        )
        self._put("pods", key, [(item["uid"], views.order_of_pod(item), item) for item in pods])

    def _update_jobs(self, uids: set[str], lines: Mapping[str, Place]) -> None:
        cluster = self._cluster
        logged = [seen for uid in uids if isinstance(seen := cluster.objects.get(uid), Logged)]
        workloads = [cluster.workloads[key] for key in self._owners.sources(uids)]
        pods = (pod for each in workloads for pod in each.members.values())
        found = {job.uid: job for job in jobs_among(cluster, logged, workloads, pods)}
        self._held_up = set()
        for uid in uids:
            job, entries, names = found.get(uid), list[Entry](), set[str]()
            if job and job.kind in JOB_KINDS:
                item = job_item(cluster, job, lines)
                entries.append(("", job.order, item))
                names.update(named_by(cluster, job.seen) if job.seen else ())
                if isinstance(job.seen, ReplicatedSeen):
                    names.update(party_key(job.namespace, each) for each in job.seen.tickets)
                if item["reason"]:
                    self._held_up.add(uid)
            self._named.link(uid, names)
            self._put("jobs", uid, entries)

    def _update_nodes(self) -> set[str]:
        """Returns those that have changed."""
        present = {node.name: node for node in self._cluster.nodes.rows if node and node.seen}
        changed = self._nodes.keys() - present.keys()
        for name in changed:
            del self._nodes[name]
            self._put("nodes", name, [])
        for name, node in present.items():
            if self._nodes.get(name) != (node.seen, node.in_scope, node.used):
                self._nodes[name] = node.seen, node.in_scope, dict(node.used)
                self._put("nodes", name, [("", natural(name), views.node_item(node))])
                changed.add(name)
        return changed

    def _update_pools(self) -> set[str]:
        """Returns the nodes of those that have changed."""
        pools, memo, nodes = self._cluster.devices.inventory.pools, DeviceMemo(), set[str]()
        for key in self._pools.keys() - pools.keys():
            del self._pools[key]
            nodes |= self._update_pool(key, None, memo)
        for key, pool in pools.items():
            if self._pools.get(key) != (pool.catalog, pool.holdings):
                self._pools[key] = pool.catalog, {k: dict(v) for k, v in pool.holdings.items()}
                nodes |= self._update_pool(key, pool, memo)
        return nodes

    def _update_pool(self, key: PoolKey, pool: Pool | None, memo: DeviceMemo) -> set[str]:
        devices, name = self._cluster.devices, " ".join(key)
        rows = self._devices[name] = list(rows_of_pool(devices, memo, pool)) if pool else []
        if not rows:
            del self._devices[name]
        items = enumerate(msgspec.to_builtins(rows))
        self._put("devices", name, [(item["name"], (*key, n), item) for n, item in items])
        listed = [pool_row(devices, memo, pool)] if pool and pool.slices else []
        self._put("pools", name, [("", key, views.pool_item(row)) for row in listed])
        return self._reach.link(name, {row.node for row in rows if row.node})

    def _update_map(self, names: set[str]) -> None:
        cluster, entries = self._cluster, defaultdict[str, list[Entry]](list)
        nodes = [node for node in map(cluster.nodes.get, names) if node and node.seen]
        workloads = (cluster.workloads[key] for key in self._hosts.sources(names))
        pods = (pod for each in workloads for pod in each.members.values())
        devices = (row for pool in self._reach.sources(names) for row in self._devices[pool])
        for item in map_of(cluster, Veil(), nodes, pods, devices):
            entries[item["name"]].append(("", natural(item["name"]), item))
        for name in names:
            self._put("map", name, entries[name])


def _owners(workload: Workload | None) -> set[str]:
    if workload is None:
        return set()
    owners = [pod.seen.controller for pod in workload.members.values()]
    owners.append(workload.ticket.seen.owner if workload.ticket else None)
    return {owner.uid for owner in owners if owner}


def _pending(cluster: Cluster, lines: Mapping[str, Place]) -> Iterator[Entry]:
    """A row's order must not move with the length of another queue's line."""
    aside = 0
    for key, place in lines.items():
        aside += place.position is None
        line = (place.queue.name, place.queue.kind) if place.queue and place.position else ()
        yield key, (aside, *line, place.position or 0), views.pending_item(cluster, place)


def _queues(cluster: Cluster, counts: Counter[Counted]) -> Iterator[Entry]:
    for n, (id, facts) in enumerate(forest(cluster, counts)):
        yield f"{id.kind} {id.name}", (n,), msgspec.to_builtins(facts)
