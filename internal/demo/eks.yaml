# aws eks describe-cluster
cluster:
  name: demo
  arn: arn:aws:eks:eu-west-1:111122223333:cluster/demo
  version: "1.34"
  identity: {oidc: {issuer: "https://oidc.eks.eu-west-1.amazonaws.com/id/0F1E2D3C4B5A69788796A5B4C3D2E1F0"}}
---
# aws eks list-pod-identity-associations
associations:
- {clusterName: demo, namespace: shop, serviceAccount: search}
- {clusterName: demo, namespace: tools, serviceAccount: backup}
---
# aws eks describe-pod-identity-association
association: {clusterName: demo, namespace: shop, serviceAccount: search, roleArn: "arn:aws:iam::111122223333:role/shop-search"}
---
association: {clusterName: demo, namespace: tools, serviceAccount: backup, roleArn: "arn:aws:iam::111122223333:role/tools-backup"}
