services = {
  api    = { namespace = "payments" }
  worker = { namespace = "payments", service_account = "jobs" }
  web    = { irsa = false }
}
