apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "tenon.metadata" (dict "root" . "name" .Values.podDisruptionBudget.name) }}
spec:
  maxUnavailable: {{ toJson .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "tenon.selector" . | fromJson | toYaml | nindent 6 }}
