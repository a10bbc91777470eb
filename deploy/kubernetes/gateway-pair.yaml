# An active-standby Gateway pair. It needs a Redis, and the Secrets rj-gems-pki and rj-gems-redis; see docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata: { name: rj-gems }
data:
  node.yaml: |
    id: RJ_GEMS
    role: gateway
    dataDir: /var/lib/swim-ems/data
    tls:
      cert: /etc/swim-ems-pki/tls.crt
      key: /etc/swim-ems-pki/tls.key
      ca: /etc/swim-ems-pki/ca.crt
    listen: [amqps://0.0.0.0:5671, https://0.0.0.0:8443]
    admin: https://0.0.0.0:9090
    operators:
      RJ_OPS: {}
    store:
      redis: rediss://redis.example:6379
      group: RJ
      user: ems
      password: ${REDIS_PASSWORD}
    edges:
      RJ_EEMS: { httpUrl: https://rj-eems:8443 }
    peers:
      WS_GEMS: { url: amqps://ws-gems.example:5671, httpUrl: https://ws-gems.example:8443 }
---
apiVersion: v1
kind: Service
metadata: { name: rj-gems }
spec:
  selector: { app.kubernetes.io/instance: rj-gems }
  ports:
    - { name: amqps, port: 5671, targetPort: amqps }
    - { name: https, port: 8443, targetPort: https }
---
# For Prometheus and operators, who must also reach a pod that is not ready.
apiVersion: v1
kind: Service
metadata: { name: rj-gems-admin }
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/instance: rj-gems }
  ports:
    - { name: admin, port: 9090, targetPort: admin }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: rj-gems }
spec:
  serviceName: rj-gems-admin
  selector:
    matchLabels: { app.kubernetes.io/instance: rj-gems }
  replicas: 2
  # The standby is never ready, which keeps it out of the Service. An ordered start or a rolling update would wait for it.
  podManagementPolicy: Parallel
  updateStrategy: { type: OnDelete }
  template:
    metadata:
      labels: { app.kubernetes.io/name: swim-ems, app.kubernetes.io/instance: rj-gems }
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
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app.kubernetes.io/instance: rj-gems }
      containers:
        - name: swim-ems
          image: swim-ems:0.3.0
          args: [gateway, --config, /etc/swim-ems/node.yaml]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: rj-gems-redis, key: password }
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
      volumes:
        - name: config
          configMap: { name: rj-gems }
        - name: pki
          secret: { secretName: rj-gems-pki, defaultMode: 288 } # 0440
