{{/* Turns the roles of deploy/rbac*.yaml, to which files/ links, into this release's. */}}

{{/*
Prints a role and its binding to the release's account. Takes root, name, namespace ("" for the
whole cluster), and rules or aggregationRule. A shadow keeps only the verbs that read.
*/}}
{{- define "tenon.grant" -}}
{{- $rules := list -}}
{{- range $rule := .rules -}}
  {{- $verbs := list -}}
  {{- range $rule.verbs -}}
    {{- if or (not $.root.Values.shadow) (has . (list "get" "list" "watch")) -}}
      {{- $verbs = append $verbs . -}}
    {{- else if eq . "*" -}}
      {{- $verbs = concat $verbs (list "get" "list" "watch") -}}
    {{- end -}}
  {{- end -}}
  {{- if $verbs }}{{ $rules = append $rules (set (deepCopy $rule) "verbs" $verbs) }}{{ end -}}
{{- end -}}
{{- if or $rules (and .aggregationRule (not .root.Values.shadow)) -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" -}}
{{- $name := printf "%s:%s" (include "tenon.fullname" .root) .name -}}
{{- $metadata := include "tenon.metadata" (dict "root" .root "name" $name "namespace" .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
{{ include "tenon.fields" (dict "rules" $rules "aggregationRule" .aggregationRule) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "tenon.account" .root | quote }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end -}}
{{- end -}}

{{/*
Grants every role that a file binds. Takes root and file, and optionally:
  unused      resources to leave out, with their subresources
  lease       the name and namespace that the namespaced rules on Leases move to
  namespace   where the file's other namespaced roles move to
*/}}
{{- define "tenon.grantFile" -}}
{{- $text := .root.Files.Get (print "files/" .file) -}}
{{- if not (contains "\nkind: " $text) -}}
  {{- fail (printf "files/%s is not the file that it should link to: use a whole checkout, or the archive from helm package" .file) -}}
{{- end -}}
{{- $roles := dict -}}
{{- $bindings := list -}}
{{- range splitList "\n---\n" $text -}}
  {{- $object := fromYaml . -}}
  {{- if $object.roleRef -}}
    {{- $bindings = append $bindings $object -}}
  {{- else -}}
    {{- $_ := set $roles (print $object.kind "/" $object.metadata.name) $object -}}
  {{- end -}}
{{- end -}}
{{- range $binding := $bindings -}}
  {{- $role := get $roles (print $binding.roleRef.kind "/" $binding.roleRef.name) -}}
  {{- $name := eq $role.metadata.name "tenon" | ternary "autoscaler" (trimPrefix "tenon-" $role.metadata.name) -}}
  {{- $namespace := $binding.metadata.namespace | default "" -}}
  {{- $rules := list -}}
  {{- $election := list -}}
  {{- range $rule := $role.rules -}}
    {{- $used := list -}}
    {{- range $rule.resources -}}
      {{- if not (has (splitList "/" . | first) ($.unused | default list)) }}{{ $used = append $used . }}{{ end -}}
    {{- end -}}
    {{- if and $.lease $namespace (has "leases" $used) -}}
      {{- if and $rule.resourceNames $.lease.name }}{{ $_ := set $rule "resourceNames" (list $.lease.name) }}{{ end -}}
      {{- $election = append $election $rule -}}
    {{- else if $used -}}
      {{- $rules = append $rules (set $rule "resources" $used) -}}
    {{- else if $rule.nonResourceURLs -}}
      {{- $rules = append $rules $rule -}}
    {{- end -}}
  {{- end -}}
  {{- include "tenon.grant" (dict "root" $.root "name" $name "rules" $rules
        "namespace" (and $namespace ($.namespace | default $namespace))
        "aggregationRule" $role.aggregationRule) -}}
  {{- if $election -}}
    {{- include "tenon.grant" (dict "root" $.root "name" (print $name "-lease") "rules" $election
          "namespace" ($.lease.namespace | default $namespace)) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
