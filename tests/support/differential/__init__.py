"""Puts the same pods to kube-scheduler and to `tenon scheduler`; see docs/development.md."""
