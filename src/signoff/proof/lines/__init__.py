"""Line evidence: which changed statements the tests run, and which they notice when broken."""
