resource "aws_vpc" "this" {
  cidr_block = "10.0.0.0/16"
}

resource "helm_release" "controller" {
  name      = "aws-load-balancer-controller"
  chart     = "../charts/aws-load-balancer-controller"
  namespace = "kube-system"

  values = [templatefile("${path.module}/values.yaml.tftpl", {
    cluster_name    = data.aws_eks_cluster.this.name
    vpc_id          = aws_vpc.this.id
    service_account = "aws-load-balancer-controller"
    role_arn        = aws_iam_role.controller.arn
  })]
}
