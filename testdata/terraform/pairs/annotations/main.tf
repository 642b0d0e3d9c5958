data "aws_iam_policy_document" "cni" {
  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]
    principals {
      type        = "Federated"
      identifiers = [data.aws_iam_openid_connect_provider.this.arn]
    }
    condition {
      test     = "StringEquals"
      variable = "${data.aws_iam_openid_connect_provider.this.url}:sub"
      values   = ["system:serviceaccount:kube-system:aws-node"]
    }
  }
}

resource "aws_iam_role" "cni" {
  name               = "cni"
  assume_role_policy = data.aws_iam_policy_document.cni.json
}

resource "kubernetes_annotations" "aws_node" {
  api_version = "v1"
  kind        = "ServiceAccount"
  force       = true

  metadata {
    name      = "aws-node"
    namespace = "kube-system"
  }

  annotations = {
    "eks.amazonaws.com/role-arn" = aws_iam_role.cni.arn
  }
}
