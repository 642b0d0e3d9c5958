variable "services" {
  type = map(object({
    namespace       = optional(string, "default")
    service_account = optional(string)
    irsa            = optional(bool, true)
    test            = optional(string, "StringEquals")
  }))
}

variable "oidc" {
  type = object({ arn = string, url = optional(string) })
}

locals {
  issuer = coalesce(var.oidc.url, try(split("oidc-provider/", var.oidc.arn)[1], null))
}

resource "aws_iam_role" "this" {
  for_each = { for name, service in var.services : name => service if service.irsa }

  name = each.key
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = var.oidc.arn }
      Condition = {
        (each.value.test) = {
          "${local.issuer}:sub" = "system:serviceaccount:${each.value.namespace}:${coalesce(each.value.service_account, each.key)}"
        }
      }
    }]
  })
}

output "role_arns" {
  value = zipmap(keys(aws_iam_role.this), values(aws_iam_role.this)[*].arn)
}
