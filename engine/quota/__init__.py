"""Whether a queue can afford something.

`metering` charges a placement by the devices that it really got. `limits` judges the pods of a
share queue. A ticket gets `flavors`, is tried on nodes through its `stand_ins`, and ends up with
a `proposal`.
"""
