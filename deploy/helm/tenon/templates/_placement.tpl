{{/* Where the pods may run. */}}

{{/* Changes `term` so that, lacking a selector, it selects this release's pods. Takes root too. */}}
{{- define "tenon.selectOwnPods" -}}
{{- if not (hasKey .term "labelSelector") -}}
  {{- $_ := set .term "labelSelector" (dict "matchLabels" (include "tenon.selector" .root | fromJson)) -}}
{{- end -}}
{{- end -}}

{{- define "tenon.spread" -}}
{{- $constraints := .Values.topologySpreadConstraints | default list | deepCopy -}}
{{- range $constraints }}{{ include "tenon.selectOwnPods" (dict "root" $ "term" .) }}{{ end -}}
{{- toJson $constraints -}}
{{- end -}}

{{/*
Helm replaces lists, so a rule among the default node terms would be lost to anyone who adds a term.
Hence it joins each term here: tenon must not drain the node that it runs on.
*/}}
{{- define "tenon.affinity" -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- $pool := "karpenter.sh/nodepool" -}}
{{- $affinity := .Values.affinity | default dict | deepCopy -}}
{{- range compact (list $affinity.podAffinity $affinity.podAntiAffinity) -}}
  {{- range get . $required | default list -}}
    {{- include "tenon.selectOwnPods" (dict "root" $ "term" .) -}}
  {{- end -}}
  {{- range .preferredDuringSchedulingIgnoredDuringExecution -}}
    {{- include "tenon.selectOwnPods" (dict "root" $ "term" .podAffinityTerm) -}}
  {{- end -}}
{{- end -}}
{{- if not (hasKey (.Values.nodeSelector | default dict) $pool) -}}
  {{- $nodes := $affinity.nodeAffinity | default dict -}}
  {{- $terms := (get $nodes $required | default dict).nodeSelectorTerms | default (list dict) -}}
  {{- range $term := $terms -}}
    {{- $rules := $term.matchExpressions | default list -}}
    {{- $named := false -}}
    {{- range $rules }}{{ $named = or $named (eq .key $pool) }}{{ end -}}
    {{- if not $named -}}
      {{- $_ := set $term "matchExpressions" (append $rules (dict "key" $pool "operator" "DoesNotExist")) -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set $affinity "nodeAffinity" (set $nodes $required (dict "nodeSelectorTerms" $terms)) -}}
{{- end -}}
{{- toJson $affinity -}}
{{- end -}}
