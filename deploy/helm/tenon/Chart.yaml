apiVersion: v2
name: tenon
description: A node autoscaler, scheduler and Cluster API manager that runs on Karpenter's CRDs
type: application
version: 0.1.0
appVersion: 0.1.0
