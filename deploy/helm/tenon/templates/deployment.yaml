{{- include "tenon.check" . -}}
{{- $values := .Values -}}
{{- $controller := $values.controller -}}
{{- $selector := include "tenon.selector" . | fromJson -}}
{{- $alone := eq $values.role "scheduler" -}}
{{- $probed := $alone | ternary "port: http-metrics, scheme: HTTPS" "port: http" -}}

{{- $image := printf "%s:%s" $controller.image.repository ($controller.image.tag | default .Chart.AppVersion) -}}
{{- with $controller.image.digest }}{{ $image = printf "%s@%s" $image . }}{{ end -}}

{{- $annotations := dict -}}
{{- $volumes := $values.extraVolumes | default list -}}
{{- $shared := $controller.extraVolumeMounts | default list -}}
{{- $mounts := $shared -}}
{{- with include "tenon.schedulerConfig" . | fromJson -}}
  {{- /* The file is read once, so a change must restart the pods. */ -}}
  {{- $_ := set $annotations "checksum/scheduler-config" (toJson . | sha256sum) -}}
  {{- $volumes = append $volumes (dict "name" "scheduler-config" "configMap" (dict "name" (include "tenon.fullname" $))) -}}
  {{- $mounts = append $mounts (dict "name" "scheduler-config" "mountPath" "/etc/tenon/scheduler" "readOnly" true) -}}
{{- end -}}
{{- with include "tenon.managementSecret" . -}}
  {{- $item := dict "key" $values.clusterAPI.kubeconfigSecret.key "path" "kubeconfig" -}}
  {{- $volumes = append $volumes (dict "name" "management" "secret" (dict "secretName" . "items" (list $item))) -}}
  {{- $mounts = append $mounts (dict "name" "management" "mountPath" "/etc/tenon/management" "readOnly" true) -}}
{{- end -}}

apiVersion: apps/v1
kind: Deployment
{{ include "tenon.metadata" (dict "root" .) }}
spec:
  {{- include "tenon.fields" (pick $values "replicas" "revisionHistoryLimit") | nindent 2 }}
  {{- with $values.strategy }}
  strategy: {{- eq (toString .type) "Recreate" | ternary (pick . "type") . | toYaml | nindent 4 }}
  {{- end }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      {{- include "tenon.fields" (dict
            "labels" (include "tenon.textMap" (list $values.podLabels $selector) | fromJson)
            "annotations" (include "tenon.textMap" (list $values.podAnnotations $annotations) | fromJson)) | nindent 6 }}
    spec:
      {{- include "tenon.fields" (merge (dict
            "serviceAccountName" (include "tenon.account" .)
            "automountServiceAccountToken" true
            "enableServiceLinks" false
            "securityContext" $values.podSecurityContext
            "nodeSelector" (include "tenon.textMap" (list $values.nodeSelector) | fromJson)
            "affinity" (include "tenon.affinity" . | fromJson)
            "topologySpreadConstraints" (include "tenon.spread" . | fromJsonArray)
            "volumes" $volumes)
          (pick $values "tolerations" "priorityClassName" "schedulerName" "hostNetwork" "dnsPolicy"
            "dnsConfig" "imagePullSecrets" "initContainers" "terminationGracePeriodSeconds")) | nindent 6 }}
      containers:
        - name: {{ $controller.containerName | default "controller" | quote }}
          image: {{ quote $image }}
          # Named here so that an image of another program cannot start with these permissions.
          command: [tenon]
          {{- include "tenon.fields" (dict
                "args" (include "tenon.args" . | fromJsonArray)
                "env" (include "tenon.env" . | fromJsonArray)
                "envFrom" $controller.envFrom
                "imagePullPolicy" $values.imagePullPolicy
                "resources" $controller.resources
                "securityContext" (include "tenon.fields" $controller.securityContext | fromYaml)
                "volumeMounts" $mounts) | nindent 10 }}
          ports:
            - {name: http-metrics, containerPort: {{ int $controller.metrics.port }}}
            {{- if not $alone }}
            - {name: http, containerPort: {{ int $controller.healthProbe.port }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, {{ $probed }}}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, {{ $probed }}}
            periodSeconds: 5
            timeoutSeconds: 5
        {{- range $controller.sidecarContainer }}
        {{- $own := concat (.volumeMounts | default list) $shared ($controller.sidecarVolumeMounts | default list) }}
        - {{ include "tenon.fields" (set (deepCopy .) "volumeMounts" $own) | indent 10 | trim }}
        {{- end }}
