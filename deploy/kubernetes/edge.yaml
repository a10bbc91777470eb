# One Edge with its store on a volume. It needs the Secret rj-eems-pki; see docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata: { name: rj-eems }
data:
  node.yaml: |
    id: RJ_EEMS
    role: edge
    dataDir: /var/lib/swim-ems/data
    tls:
      cert: /etc/swim-ems-pki/tls.crt
      key: /etc/swim-ems-pki/tls.key
      ca: /etc/swim-ems-pki/ca.crt
    listen: [amqps://0.0.0.0:5671, https://0.0.0.0:8443]
    admin: https://0.0.0.0:9090
    operators:
      RJ_OPS: {}
    participants:
      RJ_JAL: {}
    uplinks:
      - { id: RJ_GEMS, url: amqps://rj-gems:5671, httpUrl: https://rj-gems:8443 }
    defaults:
      - { when: APAC_CATEGORY = 'FIXM', priority: 8, ttl: 1h }
---
apiVersion: v1
kind: Service
metadata: { name: rj-eems }
spec:
  selector: { app.kubernetes.io/instance: rj-eems }
  ports:
    - { name: amqps, port: 5671, targetPort: amqps }
    - { name: https, port: 8443, targetPort: https }
---
# For Prometheus and operators, who must also reach a pod that is not ready.
apiVersion: v1
kind: Service
metadata: { name: rj-eems-admin }
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/instance: rj-eems }
  ports:
    - { name: admin, port: 9090, targetPort: admin }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: rj-eems }
spec:
  serviceName: rj-eems-admin
  selector:
    matchLabels: { app.kubernetes.io/instance: rj-eems }
  replicas: 1
  template:
    metadata:
      labels: { app.kubernetes.io/name: swim-ems, app.kubernetes.io/instance: rj-eems }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: swim-ems
          image: swim-ems:0.3.0
          args: [edge, --config, /etc/swim-ems/node.yaml]
          ports:
            - { name: amqps, containerPort: 5671 }
            - { name: https, containerPort: 8443 }
            - { name: admin, containerPort: 9090 }
          # The kubelet calls the pod's address, and plain HTTP is served on loopback only.
          startupProbe:
            httpGet: { path: /healthz, port: admin, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: admin, scheme: HTTPS }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: admin, scheme: HTTPS }
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/swim-ems, readOnly: true }
            - { name: pki, mountPath: /etc/swim-ems-pki, readOnly: true }
            - { name: data, mountPath: /var/lib/swim-ems }
      volumes:
        - name: config
          configMap: { name: rj-eems }
        - name: pki
          secret: { secretName: rj-eems-pki, defaultMode: 288 } # 0440
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 32Gi }
