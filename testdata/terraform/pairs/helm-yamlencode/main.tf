resource "helm_release" "external_dns" {
  name             = "external-dns"
  chart            = "../charts/external-dns"
  namespace        = "external-dns"
  create_namespace = true

  values = [yamlencode({
    policy = "sync"
    serviceAccount = {
      create      = true
      name        = "external-dns"
      annotations = { "eks.amazonaws.com/role-arn" = aws_iam_role.external_dns.arn }
    }
  })]
}
