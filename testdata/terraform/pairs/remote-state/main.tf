provider "aws" {
  region = "eu-west-1"
}

data "terraform_remote_state" "cluster" {
  backend = "local"
  config  = { path = "../cluster.tfstate" }
}

locals {
  cluster = data.terraform_remote_state.cluster.outputs
}

data "aws_iam_openid_connect_provider" "this" {
  arn = local.cluster.oidc_provider_arn
}

data "aws_iam_policy_document" "api" {
  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]
    principals {
      type        = "Federated"
      identifiers = [data.aws_iam_openid_connect_provider.this.arn]
    }
    condition {
      test     = "StringEquals"
      variable = "${local.cluster.oidc_provider}:sub"
      values   = ["system:serviceaccount:payments:api"]
    }
  }
}

resource "aws_iam_role" "api" {
  name               = "api"
  assume_role_policy = data.aws_iam_policy_document.api.json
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
