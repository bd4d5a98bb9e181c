{{/* What the container is told: its arguments, variables and scheduler configuration. */}}

{{/* The autoscaler's provider, or nothing for another role. */}}
{{- define "tenon.provider" -}}
{{- if eq .Values.role "autoscaler" }}{{ .Values.provider }}{{ end -}}
{{- end -}}

{{/* The Secret that leads to a separate management cluster, if there is one. */}}
{{- define "tenon.managementSecret" -}}
{{- if eq (include "tenon.provider" .) "clusterapi" }}{{ .Values.clusterAPI.kubeconfigSecret.name | default "" }}{{ end -}}
{{- end -}}

{{/*
The Lease's name and namespace, where the values give them. With Karpenter's chart only
controller.env can, so that counts too.
*/}}
{{- define "tenon.lease" -}}
{{- $lease := dict -}}
{{- range $part := list "name" "namespace" -}}
  {{- $value := get $.Values.leaderElection $part | default "" -}}
  {{- range $.Values.controller.env -}}
    {{- if eq .name (printf "LEADER_ELECTION_%s" (upper $part)) -}}
      {{- if or (not .value) (contains "$" (toString .value)) (and $value (ne $value (toString .value))) -}}
        {{- fail (printf "controller.env: the Lease's permissions cannot follow this %s; set only leaderElection.%s" .name $part) -}}
      {{- end -}}
      {{- $value = toString .value -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set $lease $part $value -}}
{{- end -}}
{{- toJson $lease -}}
{{- end -}}

{{/* The names that the scheduler's profiles answer to. */}}
{{- define "tenon.schedulerNames" -}}
{{- $names := list -}}
{{- range .Values.scheduler.config.profiles | default (list dict) -}}
  {{- $names = append $names (.schedulerName | default "default-scheduler") -}}
{{- end -}}
{{- toJson $names -}}
{{- end -}}

{{/* The whole configuration with its Lease, or an empty map if this release has no scheduler. */}}
{{- define "tenon.schedulerConfig" -}}
{{- $config := dict -}}
{{- if or (eq .Values.role "scheduler") .Values.scheduler.enabled -}}
  {{- $lease := dict "resourceName" "tenon-scheduler" "resourceNamespace" .Release.Namespace -}}
  {{- if has "default-scheduler" (include "tenon.schedulerNames" . | fromJsonArray) -}}
    {{- $lease = dict "resourceName" "kube-scheduler" "resourceNamespace" "kube-system" -}}
  {{- end -}}
  {{- $config = merge (deepCopy .Values.scheduler.config) (dict
        "apiVersion" "kubescheduler.config.k8s.io/v1"
        "kind" "KubeSchedulerConfiguration"
        "leaderElection" $lease) -}}
{{- end -}}
{{- toJson $config -}}
{{- end -}}

{{- define "tenon.args" -}}
{{- $values := .Values -}}
{{- $config := "/etc/tenon/scheduler/config.yaml" -}}
{{- $args := list -}}
{{- if eq $values.role "scheduler" -}}
  {{- $args = list "scheduler" (print "--config=" $config) (print "--secure-port=" (int $values.controller.metrics.port)) -}}
  {{- if eq (toString $values.logLevel) "debug" }}{{ $args = append $args "--v=4" }}{{ end -}}
{{- else if eq $values.role "clusterapi" -}}
  {{- $args = list "clusterapi" -}}
  {{- range $part, $value := include "tenon.lease" . | fromJson -}}
    {{- if $value }}{{ $args = append $args (printf "--leader-election-%s=%s" $part $value) }}{{ end -}}
  {{- end -}}
{{- else -}}
  {{- $args = list "run" (print "--provider=" $values.provider) -}}
  {{- if $values.scheduler.enabled }}{{ $args = append $args (print "--scheduler-config=" $config) }}{{ end -}}
  {{- if eq $values.provider "clusterapi" -}}
    {{- $args = append $args (print "--cluster-api-namespace=" $values.clusterAPI.namespace) -}}
  {{- end -}}
  {{- if include "tenon.managementSecret" . -}}
    {{- $args = append $args "--cluster-api-kubeconfig=/etc/tenon/management/kubeconfig" -}}
  {{- end -}}
{{- end -}}
{{- if $values.shadow }}{{ $args = append $args "--shadow" }}{{ end -}}
{{- concat $args ($values.controller.extraArgs | default list) | toJson -}}
{{- end -}}

{{- define "tenon.settingVariables" -}}
amiRefreshInterval: AMI_REFRESH_INTERVAL
batchIdleDuration: BATCH_IDLE_DURATION
batchMaxDuration: BATCH_MAX_DURATION
clusterCABundle: CLUSTER_CA_BUNDLE
clusterEndpoint: CLUSTER_ENDPOINT
clusterName: CLUSTER_NAME
consolidateAdopted: TENON_CONSOLIDATE_ADOPTED
disableClusterStateObservability: DISABLE_CLUSTER_STATE_OBSERVABILITY
disableDryRun: DISABLE_DRY_RUN
driftTimeout: TENON_DRIFT_TIMEOUT
eksControlPlane: EKS_CONTROL_PLANE
ignoreLease: TENON_IGNORE_LEASE
interruptionQueue: INTERRUPTION_QUEUE
isolatedVPC: ISOLATED_VPC
minSaving: TENON_MIN_SAVING
minValuesPolicy: MIN_VALUES_POLICY
nodeCost: TENON_NODE_COST
preferencePolicy: PREFERENCE_POLICY
reservedENIs: RESERVED_ENIS
spreadReplicas: TENON_SPREAD_REPLICAS
steerPods: TENON_STEER_PODS
subnetRefreshInterval: SUBNET_REFRESH_INTERVAL
validationDelay: TENON_VALIDATION_DELAY
vmMemoryOverheadPercent: VM_MEMORY_OVERHEAD_PERCENT
{{- end -}}

{{- define "tenon.env" -}}
{{- $values := .Values -}}
{{- $own := dict -}}
{{- if ne $values.role "scheduler" -}}
  {{- $own = dict
        "LOG_LEVEL" $values.logLevel
        "METRICS_PORT" $values.controller.metrics.port
        "HEALTH_PROBE_PORT" $values.controller.healthProbe.port -}}
{{- end -}}
{{- if eq $values.role "autoscaler" -}}
  {{- range $setting, $variable := include "tenon.settingVariables" . | fromYaml -}}
    {{- $_ := set $own $variable (get $values.settings $setting) -}}
  {{- end -}}
  {{- $gates := list -}}
  {{- range $gate, $open := $values.settings.featureGates -}}
    {{- with include "tenon.text" $open }}{{ $gates = append $gates (printf "%s=%s" (title $gate) .) }}{{ end -}}
  {{- end -}}
  {{- $lease := include "tenon.lease" . | fromJson -}}
  {{- $_ := set $own "FEATURE_GATES" (join "," $gates) -}}
  {{- $_ = set $own "LEADER_ELECTION_NAME" $lease.name -}}
  {{- $_ = set $own "LEADER_ELECTION_NAMESPACE" $lease.namespace -}}
  {{- $_ = set $own "LOG_OUTPUT_PATHS" (join "," $values.logOutputPaths) -}}
  {{- $_ = set $own "LOG_ERROR_OUTPUT_PATHS" (join "," $values.logErrorOutputPaths) -}}
{{- end -}}
{{- /* Server-side apply refuses a name that comes twice. */ -}}
{{- range $values.controller.env }}{{ $_ := unset $own .name }}{{ end -}}
{{- $env := list -}}
{{- range $name, $value := $own -}}
  {{- /* The kubelet expands $(NAME), and reads $$ as $. */ -}}
  {{- with include "tenon.text" $value }}{{ $env = append $env (dict "name" $name "value" (replace "$" "$$" .)) }}{{ end -}}
{{- end -}}
{{- range $values.controller.env -}}
  {{- $entry := deepCopy . -}}
  {{- if hasKey . "value" }}{{ $_ := set $entry "value" (include "tenon.text" .value) }}{{ end -}}
  {{- $env = append $env $entry -}}
{{- end -}}
{{- toJson $env -}}
{{- end -}}
