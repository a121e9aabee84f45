"""Whether a queue can afford something.

`metering` charges a placement by the devices that it really got. `limits` judges the pods of a
share queue. A ticket gets a `bill` by its queue's `tariff`, then `flavors`, then a `rehearsal`
of its `stand_ins` on nodes, and ends up with a `proposal`. Its real pods spend an `allowance`.
"""
