"""A management cluster, test providers and manifests for tests of Cluster API."""
