resource "aws_iam_role" "api" {
  name = "payments-api"

  assume_role_policy = <<-POLICY
    {
      "Version": "2012-10-17",
      "Statement": [{
        "Effect": "Allow",
        "Principal": {"Federated": "${aws_iam_openid_connect_provider.this.arn}"},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {
          "StringEquals": {
            "${trimprefix(aws_eks_cluster.this.identity.0.oidc.0.issuer, "https://")}:sub": "system:serviceaccount:payments:api"
          }
        }
      }]
    }
  POLICY
}

resource "kubernetes_service_account" "api" {
  metadata {
    name      = "api"
    namespace = "payments"
    annotations = {
      "eks.amazonaws.com/role-arn" = aws_iam_role.api.arn
    }
  }
}
