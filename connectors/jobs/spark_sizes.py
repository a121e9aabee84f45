"""What Spark will request for its own container, and how many executors it will start.

The operator only passes settings on, and Spark does the sums when it creates the pods. A role's
field wins over the same setting in `sparkConf`.
"""

import re

from reckon.connectors.client import Json

_MIB = 1 << 20
_SIZE = re.compile(r"([0-9]{1,18})(?:([kmgtp])b?|(b))?")
_LEAST_OVERHEAD = "384m"
_JVM_FACTOR, _OTHER_FACTOR = 0.1, 0.4


def executors(spec: Json) -> int:
    return int(_setting(spec, "executor", "instances", "spark.executor.instances", 0))


def is_dynamic(spec: Json) -> bool:
    stated = (spec.get("dynamicAllocation") or {}).get("enabled")
    return bool(stated) or _is_on(spec, "spark.dynamicAllocation.enabled")


def resources(spec: Json, role: str) -> Json:
    cores = _setting(spec, role, "cores", f"spark.{role}.cores", 1)
    cpu = _setting(spec, role, "coreRequest", f"spark.kubernetes.{role}.request.cores", cores)
    requests = {"cpu": cpu, "memory": f"{_memory_mib(spec, role)}Mi"}
    limits = {"memory": requests["memory"]}
    if most := spec[role].get("memoryLimit"):
        limits["memory"] = f"{_mib(most)}Mi" if _SIZE.fullmatch(most.lower()) else most
    if most := _setting(spec, role, "coreLimit", f"spark.kubernetes.{role}.limit.cores", ""):
        limits["cpu"] = most
    gpu = spec[role].get("gpu") or {}
    if gpu.get("name") and gpu.get("quantity", 0) > 0:
        limits[gpu["name"]] = str(gpu["quantity"])
    return {"requests": requests, "limits": limits}


def _memory_mib(spec: Json, role: str) -> int:
    heap = _mib(_setting(spec, role, "memory", f"spark.{role}.memory", "1g"))
    total, conf = heap + _overhead_mib(spec, role, heap), _conf(spec)
    if role == "executor" and spec.get("type") == "Python":
        total += _mib(conf.get("spark.executor.pyspark.memory", "0"))
    if role == "executor" and _is_on(spec, "spark.memory.offHeap.enabled"):
        total += _mib(conf.get("spark.memory.offHeap.size", "0"), bare_bytes=1)
    return total


def _overhead_mib(spec: Json, role: str, heap_mib: int) -> int:
    if stated := _setting(spec, role, "memoryOverhead", f"spark.{role}.memoryOverhead", ""):
        return _mib(stated)
    conf = _conf(spec)
    factor = float(
        conf.get(f"spark.{role}.memoryOverheadFactor")
        or conf.get("spark.kubernetes.memoryOverheadFactor")
        or spec.get("memoryOverheadFactor")
        or (_OTHER_FACTOR if spec.get("type") in ("Python", "R") else _JVM_FACTOR)
    )
    if not 0 <= factor < _MIB:
        raise ValueError(f"{factor} is not a memory overhead factor; write it like 0.1")
    least = _mib(conf.get(f"spark.{role}.minMemoryOverhead", _LEAST_OVERHEAD))
    return max(int(factor * heap_mib), least)


def _mib(size: str, bare_bytes: int = _MIB) -> int:
    form = _SIZE.fullmatch(size.strip().lower())
    if form is None:
        raise ValueError(f"{size!r:.80} is not a size that Spark reads; write it like 512m or 2g")
    unit = form[2] or form[3]
    return int(form[1]) * (1 << 10 * "bkmgtp".index(unit) if unit else bare_bytes) // _MIB


def _setting(spec: Json, role: str, field: str, key: str, default: object) -> str:
    own = spec[role].get(field)
    return str(_conf(spec).get(key, default) if own is None else own)


def _is_on(spec: Json, key: str) -> bool:
    return str(_conf(spec).get(key, "")).strip().lower() == "true"


def _conf(spec: Json) -> Json:
    return spec.get("sparkConf") or {}
