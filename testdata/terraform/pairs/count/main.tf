variable "names" {
  type    = list(string)
  default = ["api", "worker"]
}

data "aws_iam_policy_document" "trust" {
  count = length(var.names)

  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]
    principals {
      type        = "Federated"
      identifiers = [data.aws_iam_openid_connect_provider.this.arn]
    }
    condition {
      test     = "StringEquals"
      variable = format("%s:sub", data.aws_iam_openid_connect_provider.this.url)
      values   = [format("system:serviceaccount:payments:%s", var.names[count.index])]
    }
  }
}

resource "aws_iam_role" "this" {
  count = length(var.names)

  name_prefix        = "${var.names[count.index]}-"
  assume_role_policy = data.aws_iam_policy_document.trust[count.index].json
}

resource "kubernetes_service_account" "this" {
  count = length(var.names)

  metadata {
    name      = var.names[count.index]
    namespace = "payments"
    annotations = {
      "eks.amazonaws.com/role-arn" = element(concat(aws_iam_role.this.*.arn, [""]), count.index)
    }
  }
}
