current-context: c
contexts: [{name: c, context: {cluster: k, user: u, namespace: n}}]
clusters:
- name: k
  cluster:
    server: https://api.test:6443/
    certificate-authority-data: Y2E=
    tls-server-name: api
    proxy-url: socks5://proxy.test
    extensions: [{name: client.authentication.k8s.io/exec, extension: {a: b}}]
users:
- name: u
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, args: [a], env: [{name: A, value: b}],
      installHint: h, interactiveMode: Never, provideClusterInfo: true}
