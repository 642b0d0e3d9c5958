variable "name" { type = string }
variable "actions" { type = list(string) }
variable "bindings" { type = map(object({ namespace = string, service_account = string })) }

data "aws_iam_policy_document" "trust" {
  count = 1
  statement {
    actions = var.actions
    principals {
      type        = "Service"
      identifiers = ["pods.eks.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "this" {
  count              = 1
  name_prefix        = "${var.name}-"
  assume_role_policy = data.aws_iam_policy_document.trust[0].json
}

resource "aws_eks_pod_identity_association" "this" {
  for_each        = var.bindings
  cluster_name    = "prod"
  namespace       = each.value.namespace
  service_account = each.value.service_account
  role_arn        = aws_iam_role.this[0].arn
}

output "arn" { value = try(aws_iam_role.this[0].arn, null) }
