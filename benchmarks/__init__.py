"""`make bench`: Reckon's speed, beside the real kube-scheduler where the two do the same job."""
