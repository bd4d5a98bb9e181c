{{- /*
These are templates, since Helm never upgrades what is in a chart's crds/. A CRD that exists and is
not this release's is left to its owner. Deleting one would delete every node, hence the annotations.
*/ -}}
{{- if .Values.crds.install -}}
{{- $classes := dict
      "aws" (list "EC2NodeClass")
      "clusterapi" (list "ClusterAPINodeClass")
      "sim" (list "EC2NodeClass" "KWOKNodeClass") -}}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" -}}
  {{- $crd := $.Files.Get $path | fromYaml -}}
  {{- $kind := $crd.spec.names.kind -}}
  {{- if or (not (hasSuffix "NodeClass" $kind)) (has $kind (get $classes $.Values.provider)) -}}
    {{- $found := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name -}}
    {{- $marks := dig "metadata" "annotations" dict $found -}}
    {{- $owner := list (get $marks "meta.helm.sh/release-namespace") (get $marks "meta.helm.sh/release-name") -}}
    {{- if or (not $found) (deepEqual $owner (list $.Release.Namespace $.Release.Name)) }}
---
{{ merge $crd (dict "metadata" (dict "annotations" (dict
      "helm.sh/resource-policy" "keep"
      "argocd.argoproj.io/sync-options" "Delete=false,Prune=false"))) | toYaml }}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}
