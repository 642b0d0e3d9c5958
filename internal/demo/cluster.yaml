# What `kubectl get -o yaml` would print, less the fields that do not matter.
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: node-a, uid: "1"}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: eks-pod-identity-agent-7xk2p
    namespace: kube-system
    labels: {app.kubernetes.io/name: eks-pod-identity-agent}
  spec:
    nodeName: node-a
    containers: [{name: eks-pod-identity-agent, image: "eks/eks-pod-identity-agent:v0.1.34"}]
  status: &running {phase: Running, conditions: [{type: Ready, status: "True"}]}

# The role's policy misspells this namespace.
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: api
    namespace: payments
    uid: "13"
    annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/payments-api"}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: api, namespace: payments, uid: "2"}
  spec: {template: {spec: {serviceAccountName: api, containers: &app [{name: app, image: "app:1"}]}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: api-6d5f7c9b8-x2x4z
    namespace: payments
    labels: {pod-template-hash: 6d5f7c9b8}
    ownerReferences: [{kind: ReplicaSet, name: api-6d5f7c9b8, controller: true}]
  spec:
    serviceAccountName: api
    nodeName: node-a
    containers:
    - name: app
      env:
      - {name: AWS_ROLE_ARN, value: "arn:aws:iam::111122223333:role/payments-api"}
      - {name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /var/run/secrets/eks.amazonaws.com/serviceaccount/token}
      volumeMounts: [{name: aws-iam-token, mountPath: /var/run/secrets/eks.amazonaws.com/serviceaccount}]
    volumes:
    - name: aws-iam-token
      projected: {sources: [{serviceAccountToken: {audience: sts.amazonaws.com, path: token}}]}
  status: *running

# Healthy, under IRSA.
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: ledger
    namespace: payments
    uid: "14"
    annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/payments-ledger"}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: ledger, namespace: payments, uid: "3"}
  spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: ledger, containers: *app}}}}}

# The pod is older than the annotation.
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: mailer
    namespace: shop
    uid: "15"
    annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/shop-mailer"}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: mailer, namespace: shop, uid: "4"}
  spec: {template: {spec: {serviceAccountName: mailer, containers: *app}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: mailer-0, namespace: shop, ownerReferences: [{kind: StatefulSet, name: mailer, controller: true}]}
  spec: {serviceAccountName: mailer, nodeName: node-a, containers: *app}
  status: *running

# The chain holds, under Pod Identity. Only the log shows that the SDK is too old.
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: search, namespace: shop, uid: "11"}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: search, namespace: shop, uid: "5"}
  spec: {template: {spec: {serviceAccountName: search, containers: *app}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: search-0, namespace: shop, ownerReferences: [{kind: StatefulSet, name: search, controller: true}]}
  spec:
    serviceAccountName: search
    nodeName: node-a
    containers:
    - name: app
      env:
      - {name: AWS_CONTAINER_CREDENTIALS_FULL_URI, value: "http://169.254.170.23/v1/credentials"}
      - {name: AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE, value: /var/run/secrets/pods.eks.amazonaws.com/serviceaccount/eks-pod-identity-token}
      volumeMounts: [{name: eks-pod-identity-token, mountPath: /var/run/secrets/pods.eks.amazonaws.com/serviceaccount}]
    volumes:
    - name: eks-pod-identity-token
      projected: {sources: [{serviceAccountToken: {audience: pods.eks.amazonaws.com, path: eks-pod-identity-token}}]}
  status: *running

# The role's policy lacks sts:TagSession.
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: backup, namespace: tools, uid: "12"}}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: backup, namespace: tools, uid: "6"}
  spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: backup, containers: *app}}}}}

# It works, and so would any other service account.
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: runner
    namespace: tools
    uid: "16"
    annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/ci-runner"}

# The store borrows a service account that nobody annotated.
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: secrets, namespace: shop, uid: "20"}}
- apiVersion: external-secrets.io/v1
  kind: SecretStore
  metadata: {name: aws, namespace: shop, uid: "21"}
  spec:
    provider:
      aws:
        service: SecretsManager
        auth: {jwt: {serviceAccountRef: {name: secrets}}}
