# Prometheus rules for the scrape jobs whose name contains "tenon". See docs/monitoring.md.
#
# A counter is absent until its first count, which increase() cannot see. So a rule on a counter
# also takes a series that is new, if its process was already being scraped or has just started.
groups:
  - name: tenon
    rules:
      # A job whose pods have all gone has no `up`, so it is remembered for an hour.
      - alert: TenonDown
        expr: |
          group by (job) (max_over_time(up{job=~".*tenon.*"}[1h]))
            unless on (job) up{job=~".*tenon.*"} == 1
          or absent_over_time(up{job=~".*tenon.*"}[1h])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ or $labels.job "tenon" }} answers scrapes.
          description: >-
            Look at its pods and their last log lines. If they run, look at the target's error in
            Prometheus.

      - alert: TenonNoLeader
        expr: max by (job, name) (leader_election_master_status{job=~".*tenon.*"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} holds the Lease {{ $labels.name }}.
          description: >-
            `kubectl get leases -A` shows whether another program holds it. Otherwise /readyz and
            the log say what tenon lacks.

      - alert: TenonApiRequestsFailing
        # 404 and 409 are routine, and so is 429, with which a disruption budget refuses an eviction.
        expr: |
          sum by (job) (rate(rest_client_requests_total{job=~".*tenon.*", code=~"5..|401|403|<error>"}[5m]))
            / sum by (job) (rate(rest_client_requests_total{job=~".*tenon.*"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the API requests of {{ $labels.job }} fail.'
          description: >-
            The log names the requests. For 401 or 403, check tenon's account and roles. Otherwise
            check the API server and its admission webhooks.

      # The ages include gated pods, which the queue does not. The queue alone never empties in a
      # busy cluster.
      - alert: TenonPodsPending
        expr: |
          count by (job) (karpenter_pods_unbound_time_seconds{job=~".*tenon.*"} > 600)
            and on (job) karpenter_scheduler_queue_depth{job=~".*tenon.*"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} pod(s) have had no node for over 10 minutes.'
          description: >-
            `tenon plan` lists the pods that fit no pool, with the reasons. If it would launch for
            them, look at the NodeClaims' conditions.

      - alert: TenonLaunchesFailing
        expr: |
          group by (job, nodepool, reason) (
            increase(karpenter_nodeclaims_disrupted_total{job=~".*tenon.*", reason=~".*_timeout|nodeclass_not_ready"}[30m]) > 0
            or (
              karpenter_nodeclaims_disrupted_total{job=~".*tenon.*", reason=~".*_timeout|nodeclass_not_ready"} > 0
                unless karpenter_nodeclaims_disrupted_total{job=~".*tenon.*"} offset 30m
            ) and on (job, instance) (
              up{job=~".*tenon.*"} offset 30m == 1
                or time() - process_start_time_seconds{job=~".*tenon.*"} < 1800
            )
          )
        labels: {severity: warning}
        annotations:
          summary: NodePool {{ $labels.nodepool }} gave up a launch ({{ $labels.reason }}).
          description: >-
            Read the NodeClaims' Events and the node class's conditions. For registration_timeout,
            check the machines' image, user data, role and route to the API server.

      - alert: TenonPoolNearLimit
        expr: |
          max by (job, nodepool, resource_type) (
            karpenter_nodepools_usage{job=~".*tenon.*"} / (karpenter_nodepools_limit{job=~".*tenon.*"} > 0)
          ) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            NodePool {{ $labels.nodepool }} uses {{ $value | humanizePercentage }} of its
            {{ $labels.resource_type }} limit.
          description: At the limit it launches nothing. Raise spec.limits, or find what has grown.

      - alert: TenonRemovalsHeld
        expr: |
          group by (job, reason) (
            increase(tenon_removals_held_total{job=~".*tenon.*"}[15m]) > 0
            or (
              tenon_removals_held_total{job=~".*tenon.*"} > 0
                unless tenon_removals_held_total{job=~".*tenon.*"} offset 15m
            ) and on (job, instance) (
              up{job=~".*tenon.*"} offset 15m == 1
                or time() - process_start_time_seconds{job=~".*tenon.*"} < 900
            )
          )
        labels: {severity: critical}
        annotations:
          summary: tenon is holding back a mass removal ({{ $labels.reason }}).
          description: >-
            Removals may begin 15 minutes after the hold did. Check that tenon has the right
            cluster, account and region, and stop it if not.

      - alert: TenonClockAhead
        expr: max by (job, instance) (tenon_clock_ahead{job=~".*tenon.*"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The clock of {{ $labels.instance }} is over 2 minutes ahead of the API server's.
          description: >-
            As leader it would not consolidate, expire or repair nodes. Check time synchronization
            on its node and on the control plane.

      - alert: TenonDriftHalted
        expr: |
          max by (job, name) (
            operator_nodepool_status_condition_count{job=~".*tenon.*", type="DriftHalted", status="True"}
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: NodePool {{ $labels.name }} has stopped replacing drifted nodes.
          description: >-
            Pods that it moved are not Ready, and its condition DriftHalted names their controller.
            Repair that workload, or undo the change to the pool or its class.
