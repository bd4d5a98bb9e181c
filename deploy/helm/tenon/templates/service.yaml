apiVersion: v1
kind: Service
{{ include "tenon.metadata" (dict "root" . "annotations" .Values.service.annotations) }}
spec:
  selector: {{- include "tenon.selector" . | fromJson | toYaml | nindent 4 }}
  ports:
    - name: http-metrics
      port: {{ int .Values.controller.metrics.port }}
      targetPort: http-metrics
      {{- if eq .Values.role "scheduler" }}
      appProtocol: https
      {{- end }}
