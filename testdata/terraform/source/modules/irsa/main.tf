variable "name" { type = string }
variable "clusters" { type = map(object({ provider_arn = string, subjects = list(string) })) }

data "aws_iam_policy_document" "trust" {
  dynamic "statement" {
    for_each = var.clusters
    content {
      actions = ["sts:AssumeRoleWithWebIdentity"]
      principals {
        type        = "Federated"
        identifiers = [statement.value.provider_arn]
      }
      condition {
        test     = "StringEquals"
        variable = "${split(":oidc-provider/", statement.value.provider_arn)[1]}:sub"
        values   = formatlist("system:serviceaccount:%s", statement.value.subjects)
      }
    }
  }
}

resource "aws_iam_role" "this" {
  count              = 1
  name               = var.name
  path               = "/eks/"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}
