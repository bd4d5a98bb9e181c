{{/* Refusals that values.schema.json cannot express, or could not explain. */}}

{{- define "tenon.check" -}}
{{- include "tenon.checkRole" . -}}
{{- include "tenon.checkSettings" . -}}
{{- include "tenon.checkContainer" . -}}
{{- include "tenon.checkScheduler" . -}}
{{- end -}}

{{- define "tenon.checkRole" -}}
{{- $values := .Values -}}
{{- if and $values.shadow (include "tenon.schedulerConfig" . | fromJson) -}}
  {{- fail "shadow: the scheduler has no shadow mode" -}}
{{- end -}}
{{- if and $values.scheduler.enabled (eq $values.role "clusterapi") -}}
  {{- fail "scheduler.enabled: the role clusterapi runs no scheduler; install a release with role=scheduler" -}}
{{- end -}}
{{- if and $values.crds.install (or $values.shadow (ne $values.role "autoscaler")) -}}
  {{- fail "crds.install: only an autoscaler that is not a shadow installs CRDs" -}}
{{- end -}}
{{- if and (eq $values.role "scheduler") (include "tenon.lease" . | fromJson | values | compact) -}}
  {{- fail "leaderElection: the scheduler's Lease is set by scheduler.config.leaderElection" -}}
{{- end -}}
{{- if not (or $values.serviceAccount.create $values.serviceAccount.name) -}}
  {{- fail "serviceAccount.name: required with serviceAccount.create=false" -}}
{{- end -}}
{{- end -}}

{{- define "tenon.checkSettings" -}}
{{- $settings := .Values.settings -}}
{{- $provider := include "tenon.provider" . -}}
{{- range $name, $value := $settings -}}
  {{- if and (kindIs "string" $value) (regexMatch `\{\{|\$\(` (toString $value)) -}}
    {{- fail (printf "settings.%s: neither templates nor variables are expanded here; give the value itself, or use controller.env" $name) -}}
  {{- end -}}
{{- end -}}
{{- if and (has $provider (list "aws" "clusterapi")) (not $settings.clusterName) -}}
  {{- fail (printf "settings.clusterName: required by the provider %s" $provider) -}}
{{- end -}}
{{- if and $provider (ne $provider "aws") $settings.interruptionQueue -}}
  {{- fail (printf "settings.interruptionQueue: the provider %s reads no queue" $provider) -}}
{{- end -}}
{{- if eq (toString $settings.enableZonalShift) "true" -}}
  {{- fail "settings.enableZonalShift: tenon does not follow zonal shifts, and would launch into a shifted zone" -}}
{{- end -}}
{{- if eq (toString $settings.ignoreDRARequests) "false" -}}
  {{- fail "settings.ignoreDRARequests: tenon does not plan for dynamically allocated devices" -}}
{{- end -}}
{{- end -}}

{{- define "tenon.checkContainer" -}}
{{- $values := .Values -}}
{{- $repository := $values.controller.image.repository | default "" -}}
{{- if or (not $repository) (hasSuffix "karpenter/controller" $repository) -}}
  {{- fail "controller.image.repository: name an image of tenon, built from its Dockerfile, and drop any tag and digest of Karpenter's" -}}
{{- end -}}
{{- /* Permissions, probes and mounts follow these values, and could not follow a flag. */ -}}
{{- $owners := dict
      "provider" "provider"
      "shadow" "shadow"
      "config" "scheduler.config"
      "scheduler-config" "scheduler.config"
      "leader-elect" "scheduler.config.leaderElection"
      "leader-elect-resource-name" "scheduler.config.leaderElection"
      "leader-elect-resource-namespace" "scheduler.config.leaderElection"
      "leader-election-name" "leaderElection.name"
      "leader-election-namespace" "leaderElection.namespace"
      "cluster-api-namespace" "clusterAPI.namespace"
      "cluster-api-kubeconfig" "clusterAPI.kubeconfigSecret"
      "secure-port" "controller.metrics.port"
      "metrics-port" "controller.metrics.port"
      "health-probe-port" "controller.healthProbe.port" -}}
{{- if eq $values.role "autoscaler" }}{{ $_ := set $owners "feature-gates" "settings.featureGates" }}{{ end -}}
{{- $unelected := false -}}
{{- range $arg := $values.controller.extraArgs -}}
  {{- $flag := regexFind "^-+[^=]+" $arg | trimAll "-" -}}
  {{- with get $owners $flag }}{{ fail (printf "controller.extraArgs: set %s in place of --%s" . $flag) }}{{ end -}}
  {{- if and (eq $flag "disable-leader-election") (not (hasSuffix "=false" $arg)) }}{{ $unelected = true }}{{ end -}}
{{- end -}}
{{- range $entry := $values.controller.env -}}
  {{- $flag := $entry.name | trimPrefix "TENON_" | lower | replace "_" "-" -}}
  {{- if has $flag (list "shadow" "scheduler-config" "cluster-api-kubeconfig" "metrics-port" "health-probe-port") -}}
    {{- fail (printf "controller.env: set %s in place of %s" (get $owners $flag) $entry.name) -}}
  {{- end -}}
  {{- if and (eq $flag "disable-leader-election") (ne (toString $entry.value) "false") }}{{ $unelected = true }}{{ end -}}
{{- end -}}
{{- if and $unelected (not $values.shadow) (gt (int $values.replicas) 1) -}}
  {{- fail "replicas: with leader election disabled, every replica would act" -}}
{{- end -}}
{{- if and (ne $values.role "scheduler") (eq (int $values.controller.metrics.port) (int $values.controller.healthProbe.port)) -}}
  {{- fail "controller.healthProbe.port: must differ from controller.metrics.port" -}}
{{- end -}}
{{- end -}}

{{- define "tenon.checkScheduler" -}}
{{- with (include "tenon.schedulerConfig" . | fromJson).leaderElection -}}
  {{- $names := include "tenon.schedulerNames" $ | fromJsonArray -}}
  {{- $usual := and (eq .resourceName "kube-scheduler") (eq .resourceNamespace "kube-system") -}}
  {{- if ne $usual (has "default-scheduler" $names) -}}
    {{- fail "scheduler.config.leaderElection: the profile default-scheduler and the Lease kube-system/kube-scheduler go together, or pods would have two schedulers or none" -}}
  {{- end -}}
  {{- if and (eq (toString .leaderElect) "false") (gt (int $.Values.replicas) 1) -}}
    {{- fail "replicas: with scheduler.config.leaderElection.leaderElect=false, every replica would act" -}}
  {{- end -}}
  {{- if has $.Values.schedulerName (without $names "default-scheduler") -}}
    {{- fail "schedulerName: the scheduler cannot place its own first pod" -}}
  {{- end -}}
{{- end -}}
{{- end -}}
