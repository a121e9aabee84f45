import os

# In production a fault in `decide` only quarantines a workload. Here it must fail the test.
os.environ.setdefault("RECKON_FAULTS_FATAL", "1")
