resource "helm_release" "efs" {
  name      = "aws-efs-csi-driver"
  chart     = "../charts/aws-efs-csi-driver"
  namespace = "kube-system"

  values = [
    <<-YAML
      controller:
        replicaCount: 2
        serviceAccount:
          name: efs-csi-controller-sa
          annotations:
            eks.amazonaws.com/role-arn: ${aws_iam_role.efs.arn}
    YAML
    ,
    yamlencode({ controller = { logLevel = 2 } }),
  ]
}
