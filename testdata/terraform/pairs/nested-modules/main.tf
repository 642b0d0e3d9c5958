module "service" {
  source   = "./modules/service"
  for_each = toset(["api", "worker"])

  name      = each.key
  namespace = "payments"
  cluster   = { provider_arn = aws_iam_openid_connect_provider.this.arn }
}
