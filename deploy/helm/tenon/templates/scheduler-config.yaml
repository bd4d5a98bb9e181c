{{- with include "tenon.schedulerConfig" . | fromJson -}}
apiVersion: v1
kind: ConfigMap
{{ include "tenon.metadata" (dict "root" $) }}
data: {{- dict "config.yaml" (toYaml .) | toYaml | nindent 2 }}
{{- end }}
