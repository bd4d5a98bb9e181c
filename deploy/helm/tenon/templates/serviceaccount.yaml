{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
{{ include "tenon.metadata" (dict "root" . "name" (include "tenon.account" .) "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
