locals {
  settings = {
    "serviceAccount.name"                                       = "external-dns"
    "serviceAccount.annotations.eks\\.amazonaws\\.com/role-arn" = aws_iam_role.external_dns.arn
  }
}

resource "helm_release" "external_dns" {
  name      = "external-dns"
  chart     = "../charts/external-dns"
  namespace = "external-dns"

  set = [for name, value in local.settings : { name = name, value = value, type = "string" }]
}
