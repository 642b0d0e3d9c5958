provider "aws" {
  region = "eu-west-1"
}

resource "aws_iam_role" "pod" {
  name_prefix = "payments-api-"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { Service = "pods.eks.amazonaws.com" }
    }]
  })
}

resource "aws_iam_role_policy" "assume_target" {
  role = aws_iam_role.pod.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["sts:AssumeRole", "sts:TagSession"], Resource = aws_iam_role.target.arn }]
  })
}

data "aws_iam_policy_document" "target" {
  statement {
    actions = ["sts:AssumeRole", "sts:TagSession"]
    principals {
      type        = "AWS"
      identifiers = [aws_iam_role.pod.arn]
    }
  }
}

resource "aws_iam_role" "target" {
  name               = "ledger-reader"
  assume_role_policy = data.aws_iam_policy_document.target.json
}

resource "aws_eks_pod_identity_association" "api" {
  cluster_name    = "prod"
  namespace       = "payments"
  service_account = "api"
  role_arn        = aws_iam_role.pod.arn
  target_role_arn = aws_iam_role.target.arn
}
