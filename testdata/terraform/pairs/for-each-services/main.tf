locals {
  issuer = trimprefix(data.aws_eks_cluster.this.identity[0].oidc[0].issuer, "https://")
  teams = {
    payments = ["api", "worker"]
    search   = ["indexer"]
  }
  services = {
    for service in flatten([for namespace, names in local.teams : [for name in names : { namespace = namespace, name = name }]]) :
    "${service.namespace}-${service.name}" => service
  }
  annotations = { for key, role in aws_iam_role.service : key => { "eks.amazonaws.com/role-arn" = role.arn } }
}

resource "aws_iam_role" "service" {
  for_each = local.services

  name = "prod-${each.key}"
  path = "/services/"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = data.aws_iam_openid_connect_provider.this.arn }
      Condition = { StringEquals = { "${local.issuer}:sub" = "system:serviceaccount:${each.value.namespace}:${each.value.name}" } }
    }]
  })
}

resource "kubernetes_namespace_v1" "team" {
  for_each = local.teams

  metadata {
    name = each.key
  }
}

resource "kubernetes_service_account_v1" "service" {
  for_each = local.services

  metadata {
    name        = each.value.name
    namespace   = kubernetes_namespace_v1.team[each.value.namespace].id
    annotations = merge({ "example.com/owner" = each.value.namespace }, local.annotations[each.key])
  }
}
