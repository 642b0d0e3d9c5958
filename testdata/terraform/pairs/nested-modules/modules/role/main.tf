variable "name" {
  type = string
}

variable "provider_arns" {
  type = list(string)
}

variable "claims" {
  type = map(list(string))
}

data "aws_iam_policy_document" "trust" {
  dynamic "statement" {
    for_each = var.provider_arns
    iterator = cluster

    content {
      actions = ["sts:AssumeRoleWithWebIdentity"]
      principals {
        type        = "Federated"
        identifiers = [cluster.value]
      }
      dynamic "condition" {
        for_each = var.claims

        content {
          test     = "StringEquals"
          variable = "${join("/", slice(split("/", cluster.value), 1, 4))}:${condition.key}"
          values   = condition.value
        }
      }
    }
  }
}

resource "aws_iam_role" "this" {
  name_prefix        = "${var.name}-"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}

output "role" {
  value = aws_iam_role.this
}
