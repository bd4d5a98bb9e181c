{{- $monitor := .Values.serviceMonitor -}}
{{- if and $monitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") -}}
{{- $endpoint := dict "port" "http-metrics" "path" "/metrics" "relabelings" $monitor.relabelings "metricRelabelings" $monitor.metricRelabelings -}}
{{- if eq .Values.role "scheduler" -}}
  {{- /* Its certificate is self-signed, and it wants to know who asks. */ -}}
  {{- $_ := merge $endpoint (dict "scheme" "https" "tlsConfig" (dict "insecureSkipVerify" true)
        "bearerTokenFile" "/var/run/secrets/kubernetes.io/serviceaccount/token") -}}
{{- end -}}
{{- range $key, $value := $monitor.endpointConfig }}{{ $_ := set $endpoint $key $value }}{{ end -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "tenon.metadata" (dict "root" . "labels" $monitor.additionalLabels) }}
spec:
  selector:
    matchLabels: {{- include "tenon.selector" . | fromJson | toYaml | nindent 6 }}
  {{- with $monitor.sampleLimit }}
  sampleLimit: {{ int . }}
  {{- end }}
  endpoints:
    - {{ include "tenon.fields" $endpoint | indent 6 | trim }}
{{- end }}
