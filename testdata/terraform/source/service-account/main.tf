# The source of service-account.json.

resource "aws_iam_role" "later" {
  name               = "later"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [] })
}

resource "kubernetes_service_account_v1" "api" {
  metadata {
    name        = "api"
    namespace   = "payments"
    annotations = { "eks.amazonaws.com/role-arn" = "arn:aws:iam::111122223333:role/payments-api" }
  }
}

resource "kubernetes_service_account" "later" {
  metadata {
    name        = "later"
    namespace   = "payments"
    annotations = { "eks.amazonaws.com/role-arn" = aws_iam_role.later.arn }
  }
}
