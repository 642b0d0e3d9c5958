module "irsa" {
  source = "./irsa"

  services = var.services
  oidc     = { arn = aws_iam_openid_connect_provider.this.arn }
}

variable "services" {
  type = any
}

resource "kubernetes_service_account_v1" "this" {
  for_each = var.services

  metadata {
    name        = lookup(each.value, "service_account", each.key)
    namespace   = try(each.value.namespace, "default")
    annotations = try({ "eks.amazonaws.com/role-arn" = module.irsa.role_arns[each.key] }, {})
  }
}
