variable "name" {
  type = string
}

variable "namespace" {
  type = string
}

variable "cluster" {
  type = object({ provider_arn = string })
}

module "role" {
  source = "../role"

  name          = "${var.namespace}-${var.name}"
  provider_arns = [var.cluster.provider_arn]
  claims = {
    aud = ["sts.amazonaws.com"]
    sub = ["system:serviceaccount:${var.namespace}:${var.name}"]
  }
}

resource "kubernetes_service_account_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.namespace
    annotations = {
      "eks.amazonaws.com/role-arn" = module.role.role.arn
    }
  }
}
