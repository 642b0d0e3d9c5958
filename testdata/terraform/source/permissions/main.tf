terraform {
  required_providers {
    aws = { source = "example.com/hashicorp/aws", version = "6.46.0" }
  }
}

provider "aws" {
  region                  = "eu-west-1"
  skip_metadata_api_check = true
}

variable "changed" { default = false }

variable "bucket" {
  default   = "hidden-bucket"
  sensitive = true
}

locals {
  trust = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = ["sts:AssumeRole", "sts:TagSession"], Principal = { Service = "pods.eks.amazonaws.com" } }] })
  read  = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }] })
  write = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:PutObject", Resource = "*" }] })
  new   = var.changed ? toset(["a", "b"]) : toset([])
}

resource "aws_iam_policy" "shared" {
  name   = "shared"
  path   = "/team/"
  policy = var.changed ? local.write : local.read
}

resource "aws_iam_role" "old" {
  name               = "old"
  assume_role_policy = local.trust
  tags               = { stage = var.changed ? "two" : "one" }
}

resource "aws_iam_role_policy_attachment" "dropped" {
  count      = var.changed ? 0 : 1
  role       = aws_iam_role.old.name
  policy_arn = aws_iam_policy.shared.arn
}

resource "aws_iam_role_policy" "edited" {
  name   = "edited"
  role   = aws_iam_role.old.id
  policy = var.changed ? local.write : local.read
}

resource "aws_iam_role" "gone" {
  count              = var.changed ? 0 : 1
  name               = "gone"
  assume_role_policy = local.trust
}

resource "aws_iam_role" "exclusive" {
  name               = "exclusive"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachments_exclusive" "only" {
  count       = var.changed ? 1 : 0
  role_name   = aws_iam_role.exclusive.name
  policy_arns = [aws_iam_policy.shared.arn]
}

resource "aws_iam_role_policies_exclusive" "none" {
  count        = var.changed ? 1 : 0
  role_name    = aws_iam_role.exclusive.name
  policy_names = []
}

resource "aws_iam_role" "each" {
  for_each             = local.new
  name_prefix          = "${each.key}-"
  assume_role_policy   = local.trust
  permissions_boundary = aws_iam_policy.each[each.key].arn
}

data "aws_iam_policy_document" "each" {
  for_each = local.new
  statement {
    actions       = ["sqs:*"]
    not_resources = ["arn:aws:sqs:*:*:${each.key}", "arn:aws:s3:::${var.bucket}"]
  }
}

resource "aws_iam_policy" "each" {
  for_each = local.new
  name     = "of-${each.key}"
  policy   = data.aws_iam_policy_document.each[each.key].json
}

resource "aws_iam_role_policy_attachment" "each" {
  for_each   = aws_iam_role.each
  role       = each.value.name
  policy_arn = aws_iam_policy.each[each.key].arn
}

resource "aws_iam_role" "own" {
  count               = var.changed ? 1 : 0
  name                = "own"
  assume_role_policy  = local.trust
  managed_policy_arns = [aws_iam_policy.shared.arn]
  inline_policy {
    name   = "block"
    policy = local.read
  }
}

resource "aws_iam_role" "late" {
  count              = var.changed ? 1 : 0
  name               = "late"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "late" {
  count  = var.changed ? 1 : 0
  role   = aws_iam_role.late[0].id
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Resource = aws_iam_role.own[0].arn }] })
}

resource "aws_iam_policy_attachment" "many" {
  count      = var.changed ? 1 : 0
  name       = "many"
  roles      = [aws_iam_role.late[0].name, "elsewhere"]
  policy_arn = aws_iam_policy.each["a"].arn
}
