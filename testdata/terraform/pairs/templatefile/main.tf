resource "aws_iam_role" "api" {
  name = "payments-api"
  assume_role_policy = templatefile("${path.module}/policies/trust.json.tftpl", {
    provider_arn = aws_iam_openid_connect_provider.this.arn
    issuer       = replace(aws_iam_openid_connect_provider.this.url, "/^https:\\/\\//", "")
    namespace    = "payments"
    accounts     = ["api", "worker"]
  })
}

resource "kubernetes_service_account_v1" "api" {
  metadata {
    name      = "api"
    namespace = "payments"
    annotations = {
      "eks.amazonaws.com/role-arn" = aws_iam_role.api.arn
    }
  }
}
