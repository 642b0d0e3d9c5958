data "aws_iam_policy_document" "api" {
  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]
    principals {
      type        = "Federated"
      identifiers = [data.aws_iam_openid_connect_provider.this.arn]
    }
    condition {
      test     = "StringEquals"
      variable = "${data.aws_iam_openid_connect_provider.this.url}:sub"
      values   = ["system:serviceaccount:payments:api"]
    }
  }
}

resource "aws_iam_role" "api" {
  name               = "api"
  assume_role_policy = data.aws_iam_policy_document.api.json
}

locals {
  role_annotation = { "eks.amazonaws.com/role-arn" = aws_iam_role.api.arn }
  annotations     = { account = local.role_annotation, pod = {} }
}

resource "kubernetes_service_account_v1" "api" {
  metadata {
    name        = "api"
    namespace   = "payments"
    annotations = local.annotations.account
  }
}

resource "kubernetes_deployment_v1" "api" {
  metadata {
    name      = "api"
    namespace = kubernetes_service_account_v1.api.metadata[0].namespace
  }

  spec {
    selector {
      match_labels = { app = "api" }
    }
    template {
      metadata {
        labels      = { app = "api" }
        annotations = local.annotations.pod
      }
      spec {
        service_account_name = kubernetes_service_account_v1.api.metadata[0].name
        container {
          name  = "app"
          image = "example.com/api:1"
          env {
            name  = "QUEUE_URL"
            value = aws_sqs_queue.jobs.url
          }
        }
      }
    }
  }
}

resource "aws_sqs_queue" "jobs" {
  name = "jobs"
}
