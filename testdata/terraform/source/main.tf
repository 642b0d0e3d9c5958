# The source of modules.json. existing.json is its state once the provider and the
# IRSA role are applied, update.json then changes the role's subject, and
# destroy-provider.json destroys the provider.

variable "subject" { default = "payments:api" }

locals {
  issuer = "oidc.eks.eu-west-1.amazonaws.com/id/6754AF9632A2745E85C293E5AAC08633"
  both   = ["sts:AssumeRole", "sts:TagSession"]
}

resource "aws_iam_openid_connect_provider" "cluster" {
  url            = "https://${local.issuer}"
  client_id_list = ["sts.amazonaws.com"]
}

module "irsa" {
  source   = "./modules/irsa"
  name     = "payments-api"
  clusters = { prod = { provider_arn = aws_iam_openid_connect_provider.cluster.arn, subjects = [var.subject] } }
}

module "pods" {
  source     = "./modules/pod-identity"
  for_each   = { "cart.v2" = local.both, search = ["sts:AssumeRole"] }
  name       = each.key
  actions    = each.value
  bindings   = { main = { namespace = "shop", service_account = each.key } }
  depends_on = [aws_iam_openid_connect_provider.cluster]
}

resource "aws_eks_pod_identity_association" "through_output" {
  cluster_name    = "prod"
  namespace       = "shop"
  service_account = "checkout"
  role_arn        = module.pods["cart.v2"].arn
}

resource "aws_iam_role" "tool" {
  for_each = { backup = "pods.eks.amazonaws.com", restore = "ec2.amazonaws.com" }
  name     = each.key
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = each.value }, Action = local.both }]
  })
}

resource "aws_eks_pod_identity_association" "tool" {
  for_each        = aws_iam_role.tool
  cluster_name    = "prod"
  namespace       = "tools"
  service_account = each.key
  role_arn        = each.value.arn
}

resource "aws_eks_addon" "ebs" {
  cluster_name = "prod"
  addon_name   = "aws-ebs-csi-driver"
  pod_identity_association {
    service_account = "ebs-csi-controller-sa"
    role_arn        = aws_iam_role.tool["backup"].arn
  }
}
