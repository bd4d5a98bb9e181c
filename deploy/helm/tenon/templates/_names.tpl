{{/* Names and metadata. A template that gives a map or list prints it as JSON. */}}

{{- define "tenon.fullname" -}}
{{- $name := .Values.nameOverride | default .Chart.Name -}}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "tenon.account" -}}
{{- .Values.serviceAccount.name | default (include "tenon.fullname" .) -}}
{{- end -}}

{{- define "tenon.selector" -}}
{{- $name := .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" -}}
{{- dict "app.kubernetes.io/name" $name "app.kubernetes.io/instance" .Release.Name | toJson -}}
{{- end -}}

{{/* A scalar as text. toString would print a large number with an exponent. */}}
{{- define "tenon.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end -}}
{{- end -}}

{{/* A list of maps as one map of text. Later ones win. */}}
{{- define "tenon.textMap" -}}
{{- $all := dict -}}
{{- range . -}}
  {{- range $key, $value := . }}{{ $_ := set $all $key (include "tenon.text" $value) }}{{ end -}}
{{- end -}}
{{- toJson $all -}}
{{- end -}}

{{/* Takes root, and optionally name, namespace ("" for none), labels and annotations. */}}
{{- define "tenon.metadata" -}}
{{- $root := .root -}}
{{- $own := dict
      "app.kubernetes.io/component" $root.Values.role
      "app.kubernetes.io/version" $root.Chart.AppVersion
      "app.kubernetes.io/managed-by" $root.Release.Service
      "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") -}}
{{- $selector := include "tenon.selector" $root | fromJson -}}
metadata:
  name: {{ .name | default (include "tenon.fullname" $root) | quote }}
  {{- with hasKey . "namespace" | ternary .namespace $root.Release.Namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "tenon.textMap" (list $own $root.Values.additionalLabels .labels $selector) | fromJson | toYaml | nindent 4 }}
  {{- with include "tenon.textMap" (list $root.Values.additionalAnnotations .annotations) | fromJson }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{/* A map as YAML, without the entries that are empty. false and 0 stay. */}}
{{- define "tenon.fields" -}}
{{- $given := dict -}}
{{- range $key, $value := . -}}
  {{- if or $value (has (kindOf $value) (list "bool" "float64" "int" "int64")) -}}
    {{- $_ := set $given $key $value -}}
  {{- end -}}
{{- end -}}
{{- toYaml $given -}}
{{- end -}}
