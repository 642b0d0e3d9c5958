provider "aws" {
  region = "eu-west-1"
}

data "aws_eks_cluster" "this" {
  name = "prod"
}

data "aws_iam_openid_connect_provider" "this" {
  url = data.aws_eks_cluster.this.identity[0].oidc[0].issuer
}
