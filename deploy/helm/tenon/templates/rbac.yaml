{{- $provider := include "tenon.provider" . -}}
{{- $lease := include "tenon.lease" . | fromJson -}}

{{- if $provider -}}
  {{- $_ := set $lease "namespace" ($lease.namespace | default .Release.Namespace) -}}
  {{- $unused := get (dict
        "aws" (list "kwoknodeclasses" "clusterapinodeclasses")
        "clusterapi" (list "kwoknodeclasses" "ec2nodeclasses" "services")
        "sim" (list "clusterapinodeclasses" "services")) $provider -}}
  {{- $file := .Values.shadow | ternary "rbac-shadow.yaml" "rbac.yaml" -}}
  {{- include "tenon.grantFile" (dict "root" . "file" $file "lease" $lease "unused" $unused) -}}

  {{- /* controller.env may set the gates, even to a value that cannot be seen here. */ -}}
  {{- range $entry := include "tenon.env" . | fromJsonArray -}}
    {{- if and (eq $entry.name "FEATURE_GATES") (not $.Values.shadow) -}}
      {{- range $gate := list "CapacityBuffer" "NodeOverlay" -}}
        {{- if or $entry.valueFrom (regexMatch (print `\$\(|` $gate `\s*=\s*[1tT]`) (toString $entry.value)) -}}
          {{- include "tenon.grantFile" (dict "root" $ "file" (printf "rbac-%s.yaml" (kebabcase $gate))) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if and (eq $provider "sim") (not .Values.shadow) -}}
  {{- include "tenon.grantFile" (dict "root" . "file" "rbac-sim.yaml") -}}
{{- else if eq $provider "clusterapi" -}}
  {{- if not .Values.shadow -}}
    {{- include "tenon.grantFile" (dict "root" . "file" "rbac-provider-clusterapi.yaml") -}}
  {{- end -}}
  {{- if not (include "tenon.managementSecret" .) -}}
    {{- include "tenon.grantFile" (dict "root" . "file" "rbac-provider-clusterapi-management.yaml"
          "namespace" .Values.clusterAPI.namespace) -}}
  {{- end -}}
{{- end -}}

{{- with (include "tenon.schedulerConfig" . | fromJson).leaderElection -}}
  {{- /* Inside the autoscaler it has no HTTPS port, and so no callers to check. */ -}}
  {{- include "tenon.grantFile" (dict "root" $ "file" "rbac-scheduler.yaml"
        "lease" (dict "name" .resourceName "namespace" .resourceNamespace)
        "unused" (and $provider (list "tokenreviews" "subjectaccessreviews" "configmaps"))) -}}
{{- end -}}

{{- if eq .Values.role "clusterapi" -}}
  {{- include "tenon.grantFile" (dict "root" . "file" "rbac-clusterapi.yaml" "lease" $lease) -}}
{{- end -}}

{{- include "tenon.grant" (dict "root" . "name" "additional" "namespace" "" "rules" .Values.additionalClusterRoleRules) }}
